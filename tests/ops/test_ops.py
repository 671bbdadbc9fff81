"""Each tuned operation against stock PyTorch."""

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional as F

from mmaff_ext.models.layers import BodyNorm
from mmaff_ext.ops import (
    Bodies,
    Scaling,
    aggregate,
    blend,
    compute_dtype,
    convolve,
    normalize,
    pointwise,
    precision,
    recomputable,
    subset_values,
    sum_frames,
    temporal_max_pool,
    weighted_batch_norm,
)
from mmaff_ext.ops.recompute import reading

pytestmark = pytest.mark.usefixtures('every_path')
EXAMPLES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
#: The error allowed against float64, as a share of the result's norm.
ERRORS = {torch.float32: 1e-5, torch.bfloat16: 0.01}
DTYPES = pytest.mark.parametrize('dtype', ERRORS)


def assert_same_function(ours, theirs, inputs, dtype):
    """The result and every gradient. ``theirs`` runs in float64 on the same values.

    In float64, ``ours`` must also agree in every element.
    """
    exact = [x.detach().double().requires_grad_() for x in inputs]
    results = ours(*exact), theirs(*exact)
    g = torch.randn_like(results[1])
    torch.testing.assert_close(*((y, *torch.autograd.grad(y, exact, g)) for y in results))

    inputs = [x.requires_grad_() for x in inputs]
    found, expected = ours(*inputs), theirs(*exact)
    g = torch.randn_like(found)
    assert found.dtype == dtype
    found = found, *torch.autograd.grad(found, inputs, g)
    expected = expected, *torch.autograd.grad(expected, exact, g.double())
    for a, b in zip(found, expected, strict=True):
        assert a.shape == b.shape and (a - b).norm() <= ERRORS[dtype] * b.norm()


@EXAMPLES
@given(st.integers(1, 9), st.integers(1, 3), st.sampled_from([3, 16, 21]))
def test_max_pool(frames, stride, channels):
    x = torch.randn(2, 3, frames, 2 * channels, requires_grad=True)
    half = x[..., channels:]
    found = temporal_max_pool(half, stride)
    expected = F.max_pool2d(half.mT, (1, 3), (1, stride), (0, 1)).mT
    assert torch.equal(found, expected)
    g = torch.randn_like(expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, x, g), torch.autograd.grad(expected, x, g)
    )


def test_max_pool_gives_a_tie_one_winner():
    x = torch.ones(1, 2, 6, 1, requires_grad=True)
    temporal_max_pool(x, 1).sum().backward()
    assert x.grad.sum(dim=(2, 3)).tolist() == [[6, 6]]


def test_empty_bodies_are_shared_within_a_slot():
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [0, 0], [2, 3], [0, 0]])[..., None])
    assert bodies.index.tolist() == [[0, 1], [2, 1], [3, 4], [2, 1]]
    assert bodies.copies.tolist() == [1, 3, 2, 1, 1]


@pytest.mark.parametrize(('positions', 'mean'), [(1, 1000.0), (1600, 10.0), (1600, 1000.0)])
def test_float32_statistics_survive_a_large_mean(positions, mean):
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [1, 0], [1, 1], [1, 0]])[..., None])
    x = torch.randn(6, 1, positions, 5) + mean
    y, found_mean, found_var = weighted_batch_norm(
        x, torch.ones(5), torch.zeros(5), None, bodies, 1e-5
    )
    full = bodies.unpack(x).flatten(0, 3).double()
    var, mean = torch.var_mean(full, dim=0, correction=0)
    torch.testing.assert_close(
        (found_mean, found_var), (mean.float(), var.float()), rtol=1e-4, atol=0
    )
    expected = F.batch_norm(full, None, None, training=True).float()
    torch.testing.assert_close(bodies.unpack(y).flatten(0, 3), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(('native', 'auto'), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_only_where_it_is_native(monkeypatch, native, auto):
    monkeypatch.setattr(precision, 'has_native_bf16', lambda device: native)
    assert compute_dtype('auto', torch.ones(1)) == auto
    assert compute_dtype('float32', torch.ones(1)) == torch.float32
    assert compute_dtype('auto', torch.ones(1).double()) == torch.float64


def test_bf16_gradient_keeps_no_share_of_a_large_mean():
    bodies = Bodies.every(torch.ones(4, 1))
    x, g = (
        torch.randn(4, 25, 16, 32).bfloat16().requires_grad_(),
        (torch.randn(4, 25, 16, 32) + 10).bfloat16(),
    )
    y = weighted_batch_norm(x, torch.rand(32) + 0.5, torch.zeros(32), None, bodies, 1e-5)[0]
    (dx,) = torch.autograd.grad(y, x, g)
    assert dx.float().mean(dim=(0, 1, 2)).abs().max() < 0.005  # exactly, it is zero


def test_a_recomputed_tensor_is_freed_and_made_once():
    x, made = torch.randn(4, 6, requires_grad=True), []

    def recipe():
        made.append(1)
        return (2 * x).relu_()

    def use(y):
        return y[:, :3].sin().sum() + y.T.square().sum()

    y = recomputable((2 * x).clamp_min(0), recipe)
    with reading(y):
        loss = use(y)
    storage = StorageWeakRef(y.untyped_storage())
    del y
    assert storage.expired()
    found, expected = (torch.autograd.grad(z, x) for z in (loss, use((2 * x).relu())))
    torch.testing.assert_close(found, expected)
    assert len(made) == 1


def test_a_tensor_that_has_changed_is_not_recomputed():
    x = torch.randn(4, requires_grad=True)
    y = recomputable(2 * x, lambda: 2 * x).add_(1)
    with reading(y):
        loss = y.square().sum()
    torch.testing.assert_close(torch.autograd.grad(loss, x)[0], 4 * (2 * x + 1))


@DTYPES
@pytest.mark.parametrize(
    ('bodies', 'joints', 'frames', 'channels', 'maps'),
    [(1, 2, 1, 4, 3), (3, 25, 16, 48, 10), (5, 6, 7, 20, 5), (2, 33, 9, 32, 34)],
)
def test_aggregation(dtype, bodies, joints, frames, channels, maps):
    def by_definition(x, theta, bias, basis, mix):
        values = torch.einsum('pci,bvti->pbvtc', theta, x) + bias[:, None, None, None]
        topologies = torch.einsum('pcr,pbrk->pbkc', mix, basis).unflatten(2, (joints, joints))
        return torch.einsum('pbvuc,pbvtc->butc', topologies, values)

    x, basis = torch.randn(bodies, joints, frames, 6), torch.randn(3, bodies, maps, joints**2)
    theta, bias, mix = (torch.randn(3, channels, *rest) for rest in ([6], [], [maps]))
    inputs = x.to(dtype), theta, bias, basis.to(dtype), mix

    def ours(x, theta, bias, basis, mix):
        return aggregate(subset_values(x, theta, bias), basis, mix)

    assert_same_function(ours, by_definition, inputs, dtype)


@DTYPES
@pytest.mark.parametrize('shape', [(5, 3, 7, 21), (5, 25, 16, 32)])
@pytest.mark.parametrize(('add', 'relu'), [(None, True), ('all', True), ('body', False)])
def test_batch_norm_with_what_follows_it(dtype, shape, add, relu):
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [1, 0], [1, 1]])[..., None])
    inputs = [torch.randn(shape).to(dtype), torch.rand(shape[3]) + 0.5, torch.randn(shape[3])]
    if add:
        inputs.append(torch.randn(shape if add == 'all' else (5, 1, 1, shape[3])).to(dtype))
    passes = []

    def ours(x, weight, bias, add=None):
        y = weighted_batch_norm(x, weight, bias, None, bodies, 1e-5, add, relu)[0]
        passes.append(y > 0)
        return y

    def theirs(x, weight, bias, add=0):
        slots = bodies.unpack(x)
        y = F.batch_norm(slots.flatten(0, 3), None, None, weight, bias, training=True)
        y = bodies.pack(y.view_as(slots)) + add
        # Rounding decides the ReLU next to zero, and nowhere else.
        assert not relu or (y[passes[-1] != (y > 0)].abs() < 2 * ERRORS[dtype]).all()
        return y * passes[-1] if relu else y

    assert_same_function(ours, theirs, inputs, dtype)


@DTYPES
def test_sum_over_frames(dtype):
    x = (torch.randn(3, 25, 30, 21) + 5).to(dtype)
    torch.testing.assert_close(sum_frames(x), x.double().sum(dim=2).float())


def test_a_nan_passes_the_relus_and_the_pool():
    x, ones = torch.randn(2, 3, 4, 16), torch.ones(16)
    x[1, 2, 3, 5] = torch.nan
    with torch.no_grad():
        for y in (normalize(x, Scaling(ones, ones, ones, ones, 0.1), relu=True), blend(x, x, x)):
            assert torch.equal(y.isnan(), x.isnan())
    assert temporal_max_pool(x, 2).isnan().nonzero().tolist() == [[1, 2, 1, 5]]


@pytest.mark.parametrize('momentum', [0.1, None])
def test_running_statistics_are_pytorchs(momentum):
    bodies = Bodies.distinct(torch.tensor([[1.0, 0], [1, 0], [1, 1]])[..., None])
    ours, theirs = BodyNorm(5, momentum=momentum), torch.nn.BatchNorm1d(5, momentum=momentum)
    for x in torch.randn(3, 5, 2, 7, 5):
        ours(x, bodies)
        theirs(bodies.unpack(x).flatten(0, 3))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(
    'shape', [(3, 5, 8, 64), (5, 25, 9, 128), (1, 5, 8, 70), (3, 1, 8, 6), (3, 1, 1, 64)]
)
@pytest.mark.parametrize('outputs', [7, 80])
def test_pointwise(shape, outputs):
    inputs = [torch.randn(size) for size in (shape, (outputs, shape[3]), (outputs,))]
    assert_same_function(pointwise, F.linear, inputs, torch.float32)


@DTYPES
@pytest.mark.parametrize(
    ('frames', 'inputs', 'outputs', 'size', 'stride', 'dilation'),
    [(9, 5, 5, 3, 1, 2), (21, 32, 32, 5, 2, 3), (8, 3, 200, 1, 1, 1), (7, 144, 16, 1, 2, 1)],
)
def test_convolution_of_some_channels(dtype, frames, inputs, outputs, size, stride, dilation):
    options = (1, stride), (0, dilation * (size // 2)), (1, dilation)

    def ours(x, weight, bias):
        if size == 1:
            return pointwise(x[..., inputs:], weight.flatten(1), bias, stride)
        return convolve(x[..., inputs:], weight, bias, stride, dilation)

    def theirs(x, weight, bias):
        return F.conv2d(x[..., inputs:].movedim(3, 1), weight, bias, *options).movedim(1, 3)

    x, weight = torch.randn(3, 11, frames, 2 * inputs), torch.randn(outputs, inputs, 1, size)
    assert_same_function(ours, theirs, [x.to(dtype), weight, torch.randn(outputs)], dtype)
