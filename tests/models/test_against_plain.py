"""The fast network against the layer-by-layer equations."""

from unittest.mock import patch

import pytest
import torch
from torch.nn import functional as F

from benchmarks.plain import LIMB_WIDTHS, PlainMMAFF
from mmaff_ext.apis.importer.conversion import convert_weights
from mmaff_ext.ops import Bodies
from mmaff_ext.skeleton import get_layout

from ..helpers import build_model, logits


def make_pair(stream='joint', adaptive=True, **options):
    limb = dict(in_channels=6, widths=LIMB_WIDTHS) if stream == 'limb' else {}
    graph = torch.from_numpy(get_layout('ntu25_limb' if limb else 'ntu25').adjacency())
    plain = PlainMMAFF(graph, adaptive=adaptive, **limb, **options)
    fixed = {} if adaptive else dict(kernel_size=5, dilation=2)
    return plain, build_model(f'mmaff_ntu120_xsub_{stream}', **options, **fixed)


def make_trained_pair(*args, **kwargs):
    """In float64, with no layer left at an initial value that would hide it."""
    plain, fast = (model.double() for model in make_pair(*args, **kwargs))
    with torch.no_grad():
        for parameter in plain.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    fast.load_state_dict(convert_weights(plain.state_dict(), fast))
    return plain, fast


def assert_same_step(plain, fast, clips):
    labels = torch.arange(len(clips), device=clips.device)
    expected, found = plain(clips), logits(fast, clips)
    torch.testing.assert_close(found, expected, rtol=1e-8, atol=1e-8)
    for model, scores in ((plain, expected), (fast, found)):
        model.zero_grad()
        F.cross_entropy(scores, labels).backward()
    torch.testing.assert_close(fast.state_dict(), convert_weights(plain.state_dict(), fast))
    gradients = plain.state_dict() | {key: p.grad for key, p in plain.named_parameters()}
    gradients = convert_weights(gradients, fast)
    for key, parameter in fast.named_parameters():
        torch.testing.assert_close(parameter.grad, gradients[key], rtol=1e-6, atol=1e-8, msg=key)


@pytest.mark.parametrize(
    ('stream', 'options'),
    [
        ('joint', {}),
        ('limb', {}),
        ('joint', dict(adaptive=False, widths=(64, 128, 256))),
        ('joint', dict(tff='released', widths=(64, 128, 256))),
        ('joint', dict(tff='none', widths=(64, 128, 256))),
    ],
)
def test_logits_gradients_and_statistics(stream, options, either_path):
    plain, fast = make_trained_pair(stream, **options)
    _, joints, channels = fast.backbone.input_shape
    clips = torch.randn(4, 2, 21, joints, channels, dtype=torch.float64)
    clips[1:, 1] = 0
    assert_same_step(plain, fast, clips)
    assert_same_step(plain.eval(), fast.eval(), clips)  # as in fine-tuning with frozen statistics


@pytest.mark.parametrize(
    'present',
    [
        [[1, 1], [1, 1]],
        [[1, 0]],
        [[0, 1], [0, 0], [1, 0], [0, 1]],
        [[1], [0], [0], [1]],
        [[1, 0, 0], [1, 1, 0], [1, 0, 1]],
    ],
)
def test_any_pattern_of_empty_bodies(present, either_path):
    mask = torch.tensor(present)[..., None, None, None]
    plain, fast = make_trained_pair(widths=(64, 256), num_person=mask.shape[1])
    assert_same_step(plain, fast, mask * torch.randn(*mask.shape[:2], 9, 25, 3).double())


def test_input_gradients_reach_every_empty_body():
    plain, fast = make_trained_pair(widths=(64, 256))
    clips = torch.randn(3, 2, 1, 25, 3, dtype=torch.float64)
    clips[:, 1] = 0
    clips.requires_grad_()
    expected = torch.autograd.grad(plain.eval()(clips).square().sum(), clips)
    found = torch.autograd.grad(logits(fast.eval(), clips).square().sum(), clips)
    torch.testing.assert_close(found, expected)


def test_merged_layers_start_as_their_parts_would():
    plain, fast = make_pair()
    expected = convert_weights(plain.state_dict(), fast)
    for key, found in fast.state_dict().items():
        wanted = expected[key]
        if wanted.unique().numel() == 1 or key.endswith('graph'):
            torch.testing.assert_close(found, wanted, rtol=1e-6, atol=0, msg=key)
        else:  # the same distribution, within five standard errors
            error = 5 * (2 / found.numel()) ** 0.5
            assert abs(found.mean() - wanted.mean()) < error * wanted.std(), key
            assert abs(found.std() / wanted.std() - 1) < error / 2**0.5, key


def test_bodies_that_pad_a_batch_change_nothing(either_path):
    plain, fast = make_trained_pair(widths=(64, 256))
    clips = torch.randn(4, 2, 5, 25, 3, dtype=torch.float64)
    clips[:, 1] = 0
    padded = Bodies.distinct(clips).padded(2)
    assert padded.copies.tolist() == [1, 4, 1, 1, 1, 0, 0, 0]
    with patch.object(Bodies, 'distinct', lambda _: padded):
        assert_same_step(plain, fast, clips)
