"""Each tuned operation against stock PyTorch."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional as F

from mmaff_ext.models.layers import BodyNorm
from mmaff_ext.ops import (
    Bodies,
    aggregate,
    compute_dtype,
    pointwise,
    precision,
    remade,
    temporal_max_pool,
    weighted_batch_norm,
)


@given(st.integers(1, 9), st.integers(1, 3))
def test_max_pool(frames, stride):
    x = torch.randn(2, 3, 4, frames, requires_grad=True)
    found, expected = temporal_max_pool(x, stride), F.max_pool2d(x, (1, 3), (1, stride), (0, 1))
    assert torch.equal(found, expected)
    g = torch.randn_like(expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, x, g), torch.autograd.grad(expected, x, g)
    )


def test_max_pool_gives_a_tie_one_winner():
    x = torch.ones(1, 1, 2, 6, requires_grad=True)
    temporal_max_pool(x, 1).sum().backward()
    assert x.grad.sum(dim=-1).tolist() == [[[6, 6]]]


def test_empty_bodies_are_shared_within_a_slot():
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [0, 0], [2, 3], [0, 0]])[..., None])
    assert bodies.index.tolist() == [[0, 1], [2, 1], [3, 4], [2, 1]]
    assert bodies.copies.tolist() == [1, 3, 2, 1, 1]


@pytest.mark.parametrize(('positions', 'mean'), [(1, 1000.0), (1600, 10.0)])
def test_float32_statistics_survive_a_large_mean(positions, mean):
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [1, 0], [1, 1], [1, 0]])[..., None])
    x = torch.randn(6, 5, positions) + mean
    y, found_mean, found_var = weighted_batch_norm(
        x, torch.ones(5), torch.zeros(5), None, bodies, 1e-5
    )
    full = bodies.unpack(x).flatten(0, 1).double()
    var, mean = torch.var_mean(full, dim=(0, 2), correction=0)
    torch.testing.assert_close(
        (found_mean, found_var), (mean.float(), var.float()), rtol=1e-4, atol=0
    )
    expected = F.batch_norm(full, None, None, training=True).float()
    torch.testing.assert_close(bodies.unpack(y).flatten(0, 1), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(('native', 'auto'), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_only_where_it_is_native(monkeypatch, native, auto):
    monkeypatch.setattr(precision, 'has_native_bf16', lambda device: native)
    assert compute_dtype('auto', torch.ones(1)) == auto
    assert compute_dtype('float32', torch.ones(1)) == torch.float32
    assert compute_dtype('auto', torch.ones(1).double()) == torch.float64


def test_bf16_gradient_keeps_no_share_of_a_large_mean():
    bodies = Bodies.every(torch.ones(4, 1))
    x, g = (
        torch.randn(4, 32, 400).bfloat16().requires_grad_(),
        (torch.randn(4, 32, 400) + 10).bfloat16(),
    )
    y = weighted_batch_norm(x, torch.rand(32) + 0.5, torch.zeros(32), None, bodies, 1e-5)[0]
    (dx,) = torch.autograd.grad(y, x, g)
    assert dx.float().mean(dim=(0, 2)).abs().max() < 0.005  # exactly, it is zero


def test_a_remade_tensor_is_freed_and_made_once():
    x, made = torch.randn(4, 6, requires_grad=True), []

    def recipe():
        made.append(1)
        return (2 * x).relu_()

    def use(y):
        return y[:, :3].sin().sum() + y.T.square().sum()

    y = 2 * x
    with remade(y, recipe):
        loss = use(y.relu_())
    storage = StorageWeakRef(y.untyped_storage())
    del y
    assert storage.expired()
    found, expected = (torch.autograd.grad(z, x) for z in (loss, use((2 * x).relu())))
    torch.testing.assert_close(found, expected)
    assert len(made) == 1


@pytest.mark.parametrize('group_bytes', [1, 1 << 30])
def test_aggregation_in_groups_of_bodies(monkeypatch, group_bytes):
    monkeypatch.setitem(aggregate.__globals__, '_GROUP_BYTES', group_bytes)
    bodies = 2 * torch.get_num_threads() + 1
    shapes = (bodies, 2, 6, 7), (3, 4, 2), (3, 4), (3, bodies, 5, 36), (3, 4, 5)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    x, theta, bias, basis, mix = inputs
    values = torch.einsum('pci,bivt->pbcvt', theta, x) + bias[:, None, :, None, None]
    expected = torch.einsum('pcr,pbrvu,pbcvt->bcut', mix, basis.unflatten(3, (6, 6)), values)
    found, g = aggregate(*inputs), torch.randn_like(expected)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, g) for y in (found, expected)))


@pytest.mark.parametrize('momentum', [0.1, None])
def test_running_statistics_are_pytorchs(momentum):
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [1, 0], [1, 1]])[..., None])
    ours, theirs = BodyNorm(5, momentum=momentum), torch.nn.BatchNorm1d(5, momentum=momentum)
    for x in torch.randn(3, 5, 5, 7):
        ours(x, bodies)
        theirs(bodies.unpack(x).flatten(0, 1))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize('convolves', [False, True])
@pytest.mark.parametrize('shape', [(3, 64, 5, 8), (1, 70, 5, 8), (3, 6, 5, 8), (3, 64, 1, 1)])
def test_pointwise_by_every_kernel(monkeypatch, convolves, shape):
    monkeypatch.setitem(pointwise.__globals__, '_CONVOLVES', convolves)
    inputs = [torch.randn(size, requires_grad=True) for size in (shape, (80, shape[1]))]
    found, expected = pointwise(*inputs), torch.einsum('bivt,oi->bovt', *inputs)
    g = torch.randn_like(expected)
    results = [(y, *torch.autograd.grad(y, inputs, g)) for y in (found, expected)]
    torch.testing.assert_close(*results, rtol=0, atol=1e-4)
