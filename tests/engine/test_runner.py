import copy
from pathlib import Path

import numpy as np
import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.engine import NormStartHook
from mmaff_ext.engine.runner import apply_ann_file

from ..helpers import build_runner, load_config, write_annotations


def test_ann_file_moves_every_loader_that_has_no_file_of_its_own():
    cfg = load_config(**{'ann_file': 'a.pkl', 'test_dataloader.dataset.ann_file': 'own.pkl'})
    for shared in ('a.pkl', 'b.pkl'):  # the second, as on the config saved in a work folder
        cfg.ann_file = shared
        apply_ann_file(cfg)
        files = [cfg[f'{part}_dataloader'].dataset.ann_file for part in ('train', 'val', 'test')]
        assert files == [shared, shared, 'own.pkl']


def test_the_stgcnpp_example_trains(tmp_path):
    options = {'ann_file': write_annotations(tmp_path / 'a.pkl', train=1, val=1)}
    runner = build_runner(tmp_path, 'examples/stgcnpp_taffneck_ntu60_xsub_joint', {}, **options)
    before = runner.model.neck.taff.ta.skip.weight.clone()
    runner.train()
    assert not torch.equal(before, runner.model.neck.taff.ta.skip.weight)


def reshape(index):
    def edit(clips):
        for clip in clips:
            clip['keypoint'] = clip['keypoint'][index]

    return edit


@pytest.mark.parametrize(
    ('data', 'message'),
    [
        (
            dict(edit=reshape(np.s_[:, :, :17])),
            "17 joints, but the pipeline's layout 'ntu25' has 25",
        ),
        (dict(edit=reshape(np.s_[..., :2])), 'has 2 channels'),
        (dict(edit=lambda c: reshape(np.s_[:, :, :20])(c[3:4])), r'c3: has \(joints, channels\)'),
        (dict(edit=lambda c: reshape([0, 0, 0])(c[3:4])), 'c3: has 3 bodies'),
        (dict(edit=lambda c: c[12].update(label=120)), r'c12: has label 120.*num_classes is 120'),
        (dict(edit=lambda c: c[2].update(label=-1)), 'c2: label is -1'),
        (dict(edit=lambda c: c[2]['keypoint'].fill(np.nan)), 'c2: has coordinates that are NaN'),
        (dict(val=0), "split 'xsub_val' is empty"),
        (dict(train=3), r'has 3 clips, fewer than one batch of 4.*train_dataloader\.batch_size'),
    ],
)
def test_bad_data_is_named_before_training(tmp_path, data, message):
    ann_file = write_annotations(tmp_path / 'clips.pkl', **data)
    with pytest.raises(InputError, match=f'clips.pkl.*{message}'):
        build_runner(tmp_path, ann_file=ann_file).train()


def test_bad_annotation_files(tmp_path, ann_file):
    with pytest.raises(InputError, match=r"clips\.pkl: has no split 'xset_train'"):
        build_runner(tmp_path, 'mmaff_ntu120_xset_joint', ann_file=ann_file).train()
    Path(ann_file).write_bytes(Path(ann_file).read_bytes()[:999])
    with pytest.raises(InputError, match=r'clips\.pkl: is cut'):
        build_runner(tmp_path, ann_file=ann_file).train()
    with pytest.raises(InputError, match=r'absent\.pkl: there is no such annotation file'):
        build_runner(tmp_path, ann_file='absent.pkl').train()


def test_clips_with_no_body_are_left_out(tmp_path, caplog):
    ann_file = write_annotations(tmp_path / 'a.pkl', edit=lambda c: reshape(np.s_[:0])(c[:2]))
    assert len(build_runner(tmp_path, ann_file=ann_file).train_dataloader.dataset) == 8
    assert 'names 10 clips; left out 0 with no annotation and 2 with no body' in caplog.text


def test_numpy_labels(tmp_path):
    ann_file = write_annotations(tmp_path / 'a.pkl', edit=lambda c: c[0].update(label=np.int64(5)))
    sample = build_runner(tmp_path, ann_file=ann_file).train_dataloader.dataset[0]['data_samples']
    assert sample.gt_label.tolist() == [5]


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'model.cls_head.in_channels': 256}, r'16 channels, but model\.cls_head\.in_channels'),
        ({'model.backbone.kernel': 3}, "unknown option: .*'kernel'"),
        ({'model.type': 'RecognizerGCN'}, "must be 'MMAFFRecognizer'"),
        ({'randomness.seed': -1}, 'the seed is -1'),
        ({'model.neck.stride': 1}, r'model\.neck\.stride'),
    ],
)
def test_bad_settings_are_named(tmp_path, ann_file, options, message):
    with pytest.raises(InputError, match=message):
        build_runner(tmp_path, ann_file=ann_file, **options).train()


def test_training_and_testing_share_one_stream(tmp_path, ann_file):
    options = {'ann_file': ann_file, 'train_dataloader.dataset.pipeline.3.stream': 'bone'}
    with pytest.raises(InputError, match=r'SkeletonStream\.stream must be the same'):
        build_runner(tmp_path, **options).train()


def test_first_statistics_are_a_plain_average_and_weights_do_not_depend_on_them(tmp_path, ann_file):
    options = {'ann_file': ann_file, 'randomness.seed': 1}
    runner = build_runner(tmp_path, **options)
    norm, variances = runner.model.backbone.input_norm, []
    norm.register_forward_pre_hook(
        lambda module, x: variances.append(x[0].var(dim=(0, 2))) if module.training else None
    )
    with_hook = copy.deepcopy(dict(runner.train().named_parameters()))
    torch.testing.assert_close(norm.running_var, torch.stack(variances).mean(dim=0))
    runner = build_runner(tmp_path / 'without', **options)
    runner.hooks[:] = [hook for hook in runner.hooks if not isinstance(hook, NormStartHook)]
    without = runner.train()
    assert not torch.allclose(without.backbone.input_norm.running_var, norm.running_var)
    torch.testing.assert_close(dict(without.named_parameters()), with_hook, rtol=0, atol=0)


def test_momentum_is_back_to_its_own_after_ten_steps(tmp_path, ann_file):
    model = build_runner(tmp_path, ann_file=ann_file, **{'train_cfg.max_epochs': 5}).train()
    assert {m.momentum for m in model.modules() if hasattr(m, 'running_var')} == {0.1}


@pytest.mark.parametrize(('enable', 'rate'), [(True, 0.1 * 4 * 2 / 128), (False, 0.1)])
def test_accumulated_batches_count_in_the_learning_rate(tmp_path, ann_file, enable, rate):
    options = {'ann_file': ann_file, 'auto_scale_lr.enable': enable, 'param_scheduler': None}
    runner = build_runner(tmp_path, **options, **{'optim_wrapper.accumulative_counts': 2})
    runner.train()
    assert runner.optim_wrapper.get_lr()['lr'] == [pytest.approx(rate)]
    with pytest.raises(InputError, match='had accumulative_counts=2, but this one has 1'):
        build_runner(tmp_path, **options, resume=True).train()


def test_layers_can_have_their_own_options(tmp_path, ann_file):
    """MMEngine looks for MMCV's compiled operators there, by a function that Python removed."""
    options = {'ann_file': ann_file, 'optim_wrapper.paramwise_cfg.bias_decay_mult': 0}
    runner = build_runner(tmp_path, **options)
    runner.train()
    assert {group['weight_decay'] for group in runner.optim_wrapper.param_groups} == {0, 4e-4}
