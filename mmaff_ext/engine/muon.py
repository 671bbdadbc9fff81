"""Muon (Jordan et al., 2024), at the step size of Liu et al., 2025 (arXiv:2502.16982).

PyTorch's takes no convolution's weight, and needs fast bf16.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from mmaction.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIMIZERS
from mmengine.optim import DefaultOptimWrapperConstructor
from torch import Tensor, nn
from torch.optim.adamw import adamw

_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d)


def orthogonalize(x: Tensor) -> Tensor:
    """(B, m, n) matrices with their singular values moved near 1, by Newton-Schulz steps."""
    if x.shape[1] > x.shape[2]:
        return orthogonalize(x.mT).mT
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.Optimizer):
    """Muon for the groups with ``orthogonal=True``, and AdamW at the same rate for the others."""

    def __init__(
        self, params: Iterable, lr: float, weight_decay: float = 0.0, momentum: float = 0.95
    ) -> None:
        defaults = dict(lr=lr, weight_decay=weight_decay, momentum=momentum, orthogonal=False)
        super().__init__(params, defaults)

    def _buffers(self, params: list[Tensor], name: str) -> list[Tensor]:
        for p in params:
            if name not in self.state[p]:
                self.state[p][name] = torch.tensor(0.0) if name == 'step' else torch.zeros_like(p)
        return [self.state[p][name] for p in params]

    def _muon(self, params: list[Tensor], grads: list[Tensor], group: dict) -> None:
        """For weights of one shape."""
        means = self._buffers(params, 'exp_avg')
        torch._foreach_lerp_(means, grads, 1 - group['momentum'])
        ahead = torch.stack(grads).lerp_(torch.stack(means), group['momentum']).flatten(2)
        updates = orthogonalize(ahead).reshape(-1, *params[0].shape).unbind()
        size = 0.2 * max(ahead.shape[1:]) ** 0.5  # which gives AdamW's usual root mean square
        torch._foreach_mul_(params, 1 - group['lr'] * group['weight_decay'])
        torch._foreach_add_(params, updates, alpha=-group['lr'] * size)

    def _adamw(self, params: list[Tensor], grads: list[Tensor], group: dict) -> None:
        means, squares, steps = (
            self._buffers(params, name) for name in ('exp_avg', 'exp_avg_sq', 'step')
        )
        options: dict[str, Any] = dict(beta1=0.9, beta2=0.999, eps=1e-8, foreach=True)
        options |= dict(lr=group['lr'], weight_decay=group['weight_decay'])
        adamw(params, grads, means, squares, [], steps, amsgrad=False, maximize=False, **options)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            together = defaultdict(list)
            for p in group['params']:
                if p.grad is not None:
                    together[p.shape if group['orthogonal'] else None].append(p)
            update = self._muon if group['orthogonal'] else self._adamw
            for params in together.values():
                update(params, [p.grad for p in params], group)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class MuonConstructor(DefaultOptimWrapperConstructor):
    """Groups a recognizer's parameters for ``MuonAdamW``.

    Hidden layers' weights are orthogonalized. Norms, biases and topologies do not decay, unless
    ``paramwise_cfg`` gives them a decay.
    """

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        self.by_name = paramwise_cfg and DefaultOptimWrapperConstructor(
            optim_wrapper_cfg, paramwise_cfg
        )
        # MMEngine asks for groups only if there is one.
        super().__init__(optim_wrapper_cfg, {'custom_keys': {}})

    def add_params(self, params: list[dict], module: Any, *args: Any, **kwargs: Any) -> None:
        weights = {layer.weight for layer in module.modules() if isinstance(layer, _LAYERS)}
        head = set(module.cls_head.parameters())
        singles: list[dict] = []
        if self.by_name:
            self.by_name.add_params(singles, module)
        asked = {single.pop('params')[0]: single for single in singles}
        groups: dict[tuple[int, str], dict] = {}
        for p in module.parameters():
            options = asked.get(p, {})
            # For a custom key, MMEngine sets the usual decay even if the key names only a rate.
            if 'lr_mult' in options and 'decay_mult' not in options:
                options.pop('weight_decay', None)
            kind = 2 if p not in weights else 1 if p in head else 0
            options = ({'orthogonal': True}, {}, {'weight_decay': 0.0})[kind] | options
            groups.setdefault((kind, repr(options)), {'params': [], **options})['params'].append(p)
        params += [groups[key] for key in sorted(groups)]
