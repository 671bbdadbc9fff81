"""A training step, from the loader's batch to the optimizer."""

from contextlib import nullcontext

import pytest
import torch
from mmaction.models import GCNHead
from mmaction.structures import ActionDataSample
from mmengine.optim import OptimWrapper

from mmaff_ext import InputError
from mmaff_ext.models import MMAFFHead, collate_clips
from mmaff_ext.ops import precision

from ..helpers import build_model, build_runner, logits

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason='no GPU')


def make_samples(frames=(8, 8, 8)):
    clips = [torch.randn(1, 2, length, 25, 3) for length in frames]
    for clip in clips[1:]:
        clip[:, 1] = 0
    return [
        {'inputs': clip, 'data_samples': ActionDataSample().set_gt_label(i)}
        for i, clip in enumerate(clips)
    ]


def make_step(device):
    model = build_model(widths=(16, 256)).to(device)
    optimizer = OptimWrapper(torch.optim.SGD(model.parameters(), 0.1, 0.9))
    return lambda: model.train_step(collate_clips(make_samples()), optimizer)


def test_the_host_reads_nothing_back(monkeypatch):
    """A meta tensor has no values, so any wait for one raises."""
    monkeypatch.setattr(torch, 'autocast', lambda *a, **k: nullcontext())  # it knows no meta
    losses = make_step('meta')()
    assert set(losses) == {'loss', 'loss_cls', 'top1_acc', 'top5_acc'}
    assert all(value.is_meta for value in losses.values())


@NEEDS_GPU
def test_the_host_never_waits_for_a_gpu():
    step = make_step('cuda')
    step()
    torch.cuda.set_sync_debug_mode('error')
    try:
        losses = step()
    finally:
        torch.cuda.set_sync_debug_mode('default')
    assert losses['loss'].isfinite()


def test_a_collated_batch_gives_its_clips_scores():
    model, samples = build_model(widths=(16, 256), precision='float32').eval(), make_samples()
    batch = collate_clips(samples)
    labels = [sample.gt_label for sample in batch['data_samples']]
    assert [label.tolist() for label in labels] == [[0], [1], [2]]
    assert len({label.untyped_storage() for label in labels}) == 1
    found = torch.stack([sample.pred_score for sample in model.test_step(batch)])
    expected = torch.cat([logits(model, sample['inputs']) for sample in samples])
    torch.testing.assert_close(found, expected)


def test_clips_of_unequal_length_are_refused():
    samples = make_samples(frames=(8, 9))
    with pytest.raises(InputError, match='shapes'):
        collate_clips(samples)
    with pytest.raises(InputError, match='shapes'):
        build_model(widths=(256,)).test_step({'inputs': [sample['inputs'] for sample in samples]})


@pytest.mark.parametrize('smoothing', [0, 0.1])
@pytest.mark.parametrize(('clips', 'soft'), [(1, False), (40, False), (4, True)])
def test_losses_are_upstreams(smoothing, clips, soft):
    scores = torch.randn(clips, 9)
    labels = torch.rand(clips, 9).softmax(1) if soft else torch.randint(9, (clips, 1))
    samples = [ActionDataSample(gt_label=label) for label in labels]
    found, expected = (
        head(9, 4, label_smooth_eps=smoothing).loss_by_feat(scores, samples)
        for head in (MMAFFHead, GCNHead)
    )
    torch.testing.assert_close(found, expected, check_dtype=False, rtol=1e-6, atol=1e-6)


def test_reported_scores_are_float32_on_bf16_hardware_too(monkeypatch, tmp_path, ann_file):
    monkeypatch.setattr(precision, 'has_native_bf16', lambda device: True)
    options = {'model.backbone.precision': 'auto', 'train_dataloader.batch_size': 8}
    runner, seen = build_runner(tmp_path, ann_file=ann_file, **options), []
    runner.model.neck.register_forward_pre_hook(lambda _, x: seen.append(x[0].features.dtype))
    runner.train()  # one step, and one batch of validation
    runner.test()
    runner.model.backbone.precision = 'bfloat16'
    runner.test()
    assert seen == [torch.bfloat16, torch.bfloat16, torch.float32, torch.bfloat16]
