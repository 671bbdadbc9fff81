import pytest
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample

from benchmarks import plain
from mmaff_ext import InputError
from mmaff_ext.apis.importer.foreign_weights import merge, source_names
from mmaff_ext.models import MMAFF, TAFFNeck

from ..helpers import load_config


@pytest.mark.parametrize('options', [{}, dict(tff='released', widths=(16, 32), kernel_size=7)])
def test_backbone_and_neck_are_the_whole_network(options):
    cfg = load_config(**{'model.neck.pool': False}).model
    cfg.backbone.update(options, precision='float32')
    split, whole = MODELS.build(cfg), MMAFF(**options, precision='float32')
    last = f'blocks.{len(whole.blocks) - 1}.'
    neck = {last + key: value for key, value in split.neck.state_dict().items()}
    whole.load_state_dict(split.backbone.state_dict() | neck)
    clips = torch.randn(3, 2, 12, 25, 3)
    clips[1:, 1] = 0
    for training in (True, False):
        found = split.train(training)(clips[:, None])
        assert torch.equal(found, whole.train(training)(clips))


def test_behind_another_backbone_it_is_eq_6_on_the_features():
    oracle, neck = plain.TAFF(64, 1, 3, 2, 'paper').double(), TAFFNeck(in_channels=64).double()
    state = {f'layers.0.tcn1.{key}': value for key, value in oracle.state_dict().items()}
    for key, value in neck.state_dict().items():
        value.copy_(merge([state[name] for name in source_names(f'neck.{key}', 1)], value))
    features = torch.randn(2, 2, 64, 7, 17, dtype=torch.float64)
    flat = features.flatten(0, 1)
    torch.testing.assert_close(neck(features), oracle(flat, flat).view_as(features))


def test_is_called_in_training_and_prediction():
    model = MODELS.build(load_config('examples/stgcnpp_taffneck_ntu60_xsub_joint').model)
    inputs = torch.randn(2, 1, 2, 8, 25, 3)
    samples = [ActionDataSample().set_gt_label(label) for label in (0, 1)]
    model(inputs, samples, mode='loss')['loss_cls'].backward()
    assert model.neck.taff.ta.skip.weight.grad.any()
    before = model.eval()(inputs, samples, mode='predict')[0].pred_score
    torch.nn.init.ones_(model.neck.taff.ta.norm.bias)
    assert not torch.allclose(before, model(inputs, samples, mode='predict')[0].pred_score)


def test_wrong_width_names_the_key():
    with pytest.raises(InputError, match=r'64 channels, but model\.neck\.in_channels is 256'):
        TAFFNeck()(torch.ones(1, 2, 64, 4, 25))


def test_a_deferred_taff_needs_a_neck():
    with pytest.raises(InputError, match='needs a TAFFNeck'):
        MODELS.build(load_config(**{'model.neck': None}).model)
