"""The whole network on a GPU against the layer-by-layer equations."""

import pytest
import torch

from mmaff_ext.ops import gpu

from ..models.test_against_plain import assert_same_step, make_trained_pair

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason='no GPU')


def test_the_kernels_run_from_ampere_on(monkeypatch):
    monkeypatch.setattr(gpu, 'ENABLED', True)
    assert gpu.supports(torch.ones(1, device='cuda')) == (torch.cuda.get_device_capability()[0] > 7)


@pytest.mark.parametrize('triton', [True, False])
@pytest.mark.parametrize(('stream', 'frames'), [('joint', 64), ('limb', 21)])
def test_logits_gradients_and_statistics(monkeypatch, triton, stream, frames):
    monkeypatch.setattr(gpu, 'ENABLED', triton)
    plain, fast = make_trained_pair(stream)
    _, joints, channels = fast.backbone.input_shape
    clips = torch.randn(4, 2, frames, joints, channels, dtype=torch.float64, device='cuda')
    clips[1:, 1] = 0
    assert_same_step(plain.cuda(), fast.cuda(), clips)
    assert_same_step(plain.eval(), fast.eval(), clips)
