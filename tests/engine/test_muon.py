"""Muon against an SVD, and against PyTorch's optimizers."""

import pytest
import torch
from mmengine.optim import build_optim_wrapper

from mmaff_ext.engine import MuonAdamW
from mmaff_ext.engine.muon import orthogonalize

from ..helpers import build_model, load_config


@pytest.mark.parametrize('shape', [(8, 40), (40, 8)])
def test_singular_vectors_stay_and_values_come_near_one(shape):
    x = torch.randn(3, *shape, dtype=torch.float64) * torch.tensor([1e-6, 1, 1e3])[:, None, None]
    u, _, vh = torch.linalg.svd(x, full_matrices=False)
    core = u.mT @ orthogonalize(x) @ vh.mT
    values = core.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(core, values.diag_embed())
    assert values.min() > 0.65 and values.max() < 1.25
    assert not orthogonalize(torch.zeros(1, *shape)).any()


@pytest.mark.parametrize('orthogonal', [False, True])
def test_steps_are_pytorchs(orthogonal):
    if orthogonal and not hasattr(torch.optim, 'Muon'):
        pytest.skip('this PyTorch has no Muon')
    ours = [torch.randn(shape) for shape in ((8, 6, 1, 5), (30, 8), (30, 8))]
    theirs = [p.flatten(1).clone() for p in ours]
    start = [p.clone() for p in theirs]
    options = dict(lr=0.02, weight_decay=0.1)
    optimizers = [
        MuonAdamW([dict(params=ours, orthogonal=orthogonal)], **options),
        torch.optim.Muon(theirs, adjust_lr_fn='match_rms_adamw', **options)
        if orthogonal
        else torch.optim.AdamW(theirs, **options),
    ]
    for _ in range(5):
        for p, q in zip(ours, theirs, strict=True):
            p.grad = torch.randn_like(p)
            q.grad = p.grad.flatten(1).clone()
        for optimizer in optimizers:
            optimizer.step()
    for p, q, first in zip(ours, theirs, start, strict=True):
        # PyTorch's Muon orthogonalizes in bf16.
        assert (p.flatten(1) - q).norm() / (q - first).norm() < (0.02 if orthogonal else 1e-5)


def test_only_hidden_layers_are_orthogonalized_and_norms_and_graphs_do_not_decay():
    name = 'strong/strong_utd_mhad_joint'
    model = build_model(name)
    groups = build_optim_wrapper(model, load_config(name).optim_wrapper).optimizer.param_groups
    found = {p: (g['orthogonal'], g['weight_decay']) for g in groups for p in g['params']}
    assert len(found) == sum(len(g['params']) for g in groups) == len(list(model.parameters()))
    for key, p in model.named_parameters():
        layer = key.endswith('weight') and 'norm' not in key
        assert found[p] == (layer and 'cls_head' not in key, 0.1 if layer else 0), key
