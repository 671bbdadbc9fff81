"""The parameter names of the authors' code and of CTR-GCN, and how they map to ours."""

import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

_SUBSETS = range(3)


def _projection(ours: str, conv: str, norm: str) -> dict[str, list[str]]:
    return {f'{ours}.conv': [conv], f'{ours}.norm': [norm]}


def _subsets(*layers: str) -> list[str]:
    return [f'gcn1.convs.{p}.{layer}' for layer in layers for p in _SUBSETS]


def _branches(*layers: str) -> list[str]:
    return [f'tcn1.branches.{layer}' for layer in layers]


_LOCAL, _GLOBAL = 'tcn1.aff.local_att', 'tcn1.aff.global_att'
#: Within a block: each of our layers, and their layers that it holds side by side.
_BLOCK_LAYERS = {
    'sagc.graph': ['gcn1.PA'],
    'sagc.beta': ['gcn1.alpha'],
    'sagc.phi_psi': _subsets('conv1', 'conv2'),
    'sagc.theta': _subsets('conv3'),
    'sagc.sigma': _subsets('conv4'),
    'sagc.norm': ['gcn1.bn'],
    **_projection('sagc.shortcut', 'gcn1.down.0', 'gcn1.down.1'),
    **_projection('residual', 'residual.conv', 'residual.bn'),
    'taff.ta.reduce.conv': _branches('0.0', '1.0', '2.0'),
    'taff.ta.reduce.norm': _branches('0.1', '1.1', '2.1'),
    'taff.ta.convs.0': _branches('0.3.conv'),
    'taff.ta.convs.1': _branches('1.3.conv'),
    'taff.ta.skip': _branches('3.0'),
    'taff.ta.norm': _branches('0.3.bn', '1.3.bn', '2.4', '3.1'),
    **_projection('taff.gate.local_context.hidden', f'{_LOCAL}.0', f'{_LOCAL}.1'),
    **_projection('taff.gate.local_context.out', f'{_LOCAL}.3', f'{_LOCAL}.4'),
    **_projection('taff.gate.global_context.hidden', f'{_GLOBAL}.1', f'{_GLOBAL}.2'),
    **_projection('taff.gate.global_context.out', f'{_GLOBAL}.4', f'{_GLOBAL}.5'),
}


def normalize_names(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Drop DataParallel's prefix, and call CTR-GCN's blocks ``l1``... ``layers.0``..."""

    def rename(key: str) -> str:
        key = key.removeprefix('module.')
        return re.sub(r'^l(\d+)\.', lambda block: f'layers.{int(block[1]) - 1}.', key)

    return {rename(key): value for key, value in state.items()}


def source_names(key: str, depth: int) -> list[str]:
    """Their names for the parts of the tensor that our recognizer calls ``key``."""
    key = re.sub(r'^neck\.', f'backbone.blocks.{depth - 1}.', key)
    match = re.fullmatch(r'backbone\.blocks\.(\d+)\.(.+)', key)
    if match is None:
        return [key.replace('backbone.input_norm', 'data_bn').removeprefix('cls_head.')]
    block, rest = match.groups()
    layer = rest if rest in _BLOCK_LAYERS else rest.rpartition('.')[0]
    return [f'layers.{block}.{theirs}{rest[len(layer) :]}' for theirs in _BLOCK_LAYERS[layer]]


def merge(parts: Sequence[Tensor], like: Tensor) -> Tensor:
    """Join their tensors into one of ours. Only axes of length 1 differ between the layouts."""
    merged = parts[0] if like.ndim == 0 else torch.cat(list(parts))
    if merged.squeeze().shape != like.squeeze().shape:
        raise ValueError(f'shape {tuple(merged.shape)} does not fit {tuple(like.shape)}')
    return merged.reshape(like.shape)
