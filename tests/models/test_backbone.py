import copy

import pytest
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample

from mmaff_ext import InputError
from mmaff_ext.models import MMAFF

from ..helpers import build_model, load_config, logits

DEVICES = [
    'cpu',
    pytest.param('cuda', marks=pytest.mark.skipif(not torch.cuda.is_available(), reason='no GPU')),
]


@pytest.mark.parametrize(
    ('config', 'count'),
    [
        ('mmaff_ntu120_xsub_joint', 2_523_852),
        ('mmaff_ntu120_xsub_bone', 2_523_852),
        ('mmaff_ntu120_xsub_limb', 2_436_928),
        ('ablations/released_ntu120_xsub_joint', 2_523_468),
        ('ablations/released_ntu120_xsub_limb', 2_436_352),
        ('ablations/ta_ntu120_xsub_joint', 1_457_996),
        ('ablations/ctrgcn_ntu120_xsub_bone_motion', 1_462_092),
    ],
)
def test_parameter_counts(config, count):
    assert sum(p.numel() for p in build_model(config).parameters()) == count


@pytest.mark.parametrize(
    ('config', 'kernels', 'dilations'),
    [
        ('mmaff', (3, 5, 5), (2, 2, 3)),
        ('ablations/kernel', (3, 5, 5), (2, 2, 2)),
        ('ablations/dilation', (5, 5, 5), (2, 2, 3)),
        ('ablations/tff', (5, 5, 5), (2, 2, 2)),
    ],
)
def test_kernels_and_dilations_of_tables_3_and_4(config, kernels, dilations):
    model = build_model(f'{config}_ntu60_xsub_joint')
    taffs = (model.backbone.blocks[0].taff, model.backbone.blocks[4].taff, model.neck.taff)
    assert tuple(taff.ta.convs[1].kernel_size[1] for taff in taffs) == kernels
    assert tuple(taff.ta.convs[1].dilation[1] for taff in taffs) == dilations


def test_drops_into_upstreams_recognizer():
    cfg = load_config('examples/stgcnpp_taffneck_ntu60_xsub_joint').model
    model = MODELS.build(
        dict(type='RecognizerGCN', backbone=dict(type='MMAFF'), cls_head=cfg.cls_head)
    )
    inputs = torch.randn(2, 1, 2, 10, 25, 3)
    samples = [ActionDataSample().set_gt_label(label) for label in (3, 59)]
    assert model(inputs).shape == (2, 2, 256, 3, 25)
    model(inputs, samples, mode='loss')['loss_cls'].backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize('device', DEVICES)
def test_bf16_follows_float32(device, either_path):
    exact = build_model(widths=(16, 256), precision='float32')
    for block in exact.backbone.blocks:
        torch.nn.init.ones_(block.sagc.norm.weight)
        torch.nn.init.constant_(block.sagc.beta, 0.3)
    half = copy.deepcopy(exact).to(device)
    half.backbone.precision = 'bfloat16'
    clips = torch.randn(6, 2, 8, 25, 3) * torch.arange(1, 7).view(-1, 1, 1, 1, 1)
    clips[2:, 1] = 0
    handoff = half.backbone(clips.to(device))
    features = half.neck(handoff)
    assert (handoff.features.dtype, features.dtype) == (torch.bfloat16, torch.float32)
    found, expected = half.cls_head(features).cpu(), logits(exact, clips)
    assert (found - expected).norm() < 0.02 * expected.norm()
    gradients = []
    for model, scores in ((half, found), (exact, expected)):
        torch.nn.functional.cross_entropy(scores, torch.arange(6)).backward()
        gradients.append(torch.cat([p.grad.flatten().cpu() for p in model.backbone.parameters()]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
    torch.testing.assert_close(half.cpu().state_dict(), exact.state_dict(), rtol=0.02, atol=0.01)


@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16])
@pytest.mark.parametrize('training', [True, False])
def test_a_model_cast_to_16_bits_keeps_that_type(dtype, training, either_path):
    exact = MMAFF(widths=(16, 32), precision='float32').train(training)
    cast = copy.deepcopy(exact).to(dtype)
    clips = torch.randn(6, 2, 8, 25, 3) * torch.arange(1, 7).view(-1, 1, 1, 1, 1)
    found, expected = cast(clips), exact(clips)
    assert found.dtype == dtype and (found - expected).norm() < 0.1 * expected.norm()
    found.mean().backward()
    assert all(p.grad.isfinite().all() for p in cast.parameters())


@pytest.mark.parametrize(
    ('shape', 'message'),
    [
        ((1, 2, 8, 17, 3), r'17 joints, but model\.backbone\.layout gives 25'),
        ((1, 2, 8, 25, 2), r'2 channels, but model\.backbone\.in_channels gives 3'),
        ((1, 1, 8, 25, 3), r'1 body slots, but model\.backbone\.num_person gives 2'),
        ((2, 8, 25, 3), 'bodies, frames, joints, channels'),
    ],
)
def test_wrong_input_names_the_key(shape, message):
    with pytest.raises(InputError, match=message):
        MMAFF(widths=(8,))(torch.ones(shape))


@pytest.mark.parametrize(
    ('key', 'value'),
    [('tff', 'eq6'), ('kernel_size', 4), ('dilation', 0), ('layout', 'x'), ('precision', 'fp8')],
)
def test_wrong_option_is_named(key, value):
    with pytest.raises(InputError, match=f'{key} is {value!r}'):
        MMAFF(**{key: value})


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16])
def test_autocast_changes_nothing(device, dtype):
    model = build_model(widths=(16, 256)).to(device)
    inputs = torch.randn(3, 1, 2, 8, 25, 3, device=device)
    samples = [ActionDataSample().set_gt_label(label) for label in range(3)]
    expected = model(inputs, samples, mode='loss')['loss_cls']
    with torch.autocast(device, dtype):
        found = model(inputs, samples, mode='loss')['loss_cls']
        assert model(inputs, samples, mode='predict')[0].pred_score.dtype == torch.float32
    torch.testing.assert_close(found, expected)


def test_each_block_may_have_its_own_kernel_and_dilation():
    model = build_model(widths=[8, 16], kernel_size=[7, 3], dilation=[4, 1])
    convs = [taff.ta.convs[1] for taff in (model.backbone.blocks[0].taff, model.neck.taff)]
    assert [(conv.kernel_size[1], conv.dilation[1]) for conv in convs] == [(7, 4), (3, 1)]
    with pytest.raises(InputError, match='dilation has 1 values, but widths has 2'):
        build_model(widths=[8, 16], dilation=[4])
