"""What users of MMAction2 do with any of its models."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mmaction.apis import inference_skeleton, init_recognizer
from mmengine.dataset import Compose
from torch.nn import functional as F

from mmaff_ext import InputError
from mmaff_ext.apis import export_onnx, load_predictor
from mmaff_ext.checkpoints import last_checkpoint, read_checkpoint
from mmaff_ext.cli.upstream import TOOLS
from mmaff_ext.datasets import set_input
from mmaff_ext.evaluation.dumps import read_dump

from ..helpers import TINY, build_runner, load_config, logits, write_annotations

STRONG = 'strong/strong_ntu120_xsub_limb'
LIMB = 'mmaff_ntu120_xsub_limb'
THREE = {'model.cls_head.num_classes': 3, 'class_names': ['a', 'b', 'c']}


@pytest.fixture(scope='module')
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp('trained')
    options = {**THREE, 'ann_file': write_annotations(folder / 'clips.pkl')}
    build_runner(folder, LIMB, **options).train()
    return {**options, 'load_from': str(folder / 'epoch_1.pth')}


def clips_of(ann_file):
    return pickle.loads(Path(ann_file).read_bytes())['annotations']


def scores_of(folder, **options):
    dump = [dict(type='DumpResults', out_file_path=str(folder / 'dump.pkl'))]
    runner = build_runner(folder, LIMB, **options, test_evaluator=dump)
    runner.test()
    return runner.model, torch.tensor(read_dump(folder / 'dump.pkl').scores).float()


SAMPLED = [
    dict(type='UniformSampleFrames', clip_len=16, num_clips=10, test_mode=True),
    dict(type='PoseDecode'),
]


@pytest.mark.parametrize('sampler', ['ours', 'upstream', 'both'])
def test_ten_views_are_scored_one_by_one_and_averaged(tmp_path, trained, sampler):
    center, resize, *finish = load_config(LIMB).test_pipeline
    crops = dict(type='CropResizeFrames', num_frames=16, ratio=0.5, num_clips=10)
    steps = {'ours': [crops], 'upstream': SAMPLED, 'both': [*SAMPLED, resize]}[sampler]
    pipeline = {'test_dataloader.dataset.pipeline': [center, *steps, *finish]}
    model, found = scores_of(tmp_path, **trained | pipeline)
    for clip, row in zip(clips_of(trained['ann_file'])[10:], found, strict=True):
        clip = Compose([center])(clip)
        if sampler == 'ours':
            cut = 2 * (clip['total_frames'] // 4)
            starts, length = [cut * i // 9 for i in range(10)], clip['total_frames'] - cut
            views = [clip['keypoint'][:, start : start + length] for start in starts]
            rest = [dict(type='CropResizeFrames', num_frames=16, ratio=1), *finish]
        else:
            views = np.split(Compose(SAMPLED)(clip)['keypoint'], 10, axis=1)
            rest = [*steps[2:], *finish]
        inputs = torch.cat([Compose(rest)(dict(keypoint=view))['inputs'] for view in views])
        torch.testing.assert_close(row, logits(model, inputs).mean(dim=0), atol=1e-4, rtol=1e-4)


def test_a_model_with_views_predicts_and_exports_them(tmp_path, trained):
    views = {'test_dataloader.dataset.pipeline.1.num_clips': 3, 'load_from': None}
    build_runner(tmp_path, LIMB, **trained | views).train()
    _, scores = scores_of(tmp_path, **trained | views | {'load_from': f'{tmp_path}/epoch_1.pth'})
    export_onnx(tmp_path, tmp_path / 'model.onnx')
    clips = [clip['keypoint'] for clip in clips_of(trained['ann_file'])[10:]]
    for model in (tmp_path, tmp_path / 'model.onnx'):
        found = load_predictor(model).probabilities(clips)
        np.testing.assert_allclose(found, scores.softmax(dim=1), atol=1e-4)


def test_views_that_cannot_be_scored_are_refused(tmp_path, trained):
    with pytest.raises(InputError, match='gives 2 views; num_clips is for tests'):
        build_runner(
            tmp_path, **trained, **{'train_dataloader.dataset.pipeline.1.num_clips': 2}
        ).train()
    undecoded = {'test_dataloader.dataset.pipeline': [SAMPLED[0], *load_config().test_pipeline]}
    with pytest.raises(InputError, match='PoseDecode must come right after'):
        build_runner(tmp_path, **trained | undecoded).test()


def test_upstreams_feature_extraction_gives_the_embeddings(tmp_path, trained):
    folder = Path(trained['load_from']).parent
    script = TOOLS / 'misc' / 'clip_feature_extraction.py'
    arguments = [folder / f'{LIMB}.py', trained['load_from'], 'out', '--cfg-options']
    arguments.append('test_dataloader.num_workers=1')
    done = subprocess.run([sys.executable, script, *arguments], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    clips = clips_of(trained['ann_file'])[10:]
    found = [pickle.loads((tmp_path / f'out/{c["frame_dir"]}.pkl').read_bytes()) for c in clips]
    expected = load_predictor(folder).embed(clip['keypoint'] for clip in clips)
    assert expected.shape == (7, 16)
    np.testing.assert_allclose(torch.stack(found), expected, atol=1e-4)


def test_paramwise_cfg_with_muon(tmp_path, ann_file):
    keys = {'blocks.0': dict(lr_mult=0.1), 'graph': dict(decay_mult=0.5)}
    options = {'ann_file': ann_file, 'optim_wrapper.paramwise_cfg': dict(custom_keys=keys)}
    runner = build_runner(tmp_path, STRONG, **options)
    names = {p: name for name, p in runner.train().named_parameters()}
    usual = load_config(STRONG).optim_wrapper.optimizer
    found = {
        names[p]: (
            g['initial_lr'] / usual.lr,
            g['weight_decay'] / usual.weight_decay,
            g['orthogonal'],
        )
        for g in runner.optim_wrapper.optimizer.param_groups
        for p in g['params']
    }
    assert len(found) == len(names)
    for name, expected in {
        'backbone.blocks.0.sagc.theta.weight': (0.1, 1, True),
        'backbone.blocks.0.sagc.norm.weight': (0.1, 0, False),
        'backbone.blocks.1.sagc.theta.weight': (1, 1, True),
        'backbone.blocks.1.sagc.graph': (1, 0.5, False),
        'cls_head.fc.weight': (1, 1, False),
    }.items():
        assert found[name] == pytest.approx(expected), name


def test_the_validation_loss_is_logged_kept_and_stops_a_run(tmp_path, ann_file):
    options = {**THREE, 'ann_file': ann_file, 'train_cfg.max_epochs': 9}
    options['default_hooks.checkpoint'] = dict(save_best='loss', interval=5)
    options['custom_hooks'] = [
        dict(type='EarlyStoppingHook', monitor='loss', min_delta=1e9, patience=2)
    ]
    build_runner(tmp_path, LIMB, **options).train()
    assert last_checkpoint(tmp_path).name == 'epoch_3.pth'
    (log,) = tmp_path.glob('*/vis_data/scalars.json')
    losses = [
        x['val_loss'] for x in map(json.loads, log.read_text().splitlines()) if 'acc/top1' in x
    ]
    assert [p.name for p in tmp_path.glob('best*')] == [
        f'best_loss_epoch_{np.argmin(losses) + 1}.pth'
    ]
    _, scores = scores_of(tmp_path, **THREE, ann_file=ann_file, load_from=f'{tmp_path}/epoch_3.pth')
    labels = torch.tensor([clip['label'] for clip in clips_of(ann_file)[10:]])
    assert losses[2] == pytest.approx(F.cross_entropy(scores, labels).item(), rel=1e-4)


def test_a_pickle_that_is_a_plain_list(tmp_path, trained):
    clips = [
        {'keypoint': c['keypoint'], 'label': c['label']} for c in clips_of(trained['ann_file'])
    ]
    (tmp_path / 'list.pkl').write_bytes(pickle.dumps(clips[10:]))
    plain = {'ann_file': str(tmp_path / 'list.pkl')}
    with pytest.raises(InputError, match=r'list\.pkl: is a list .* set split=None'):
        build_runner(tmp_path, LIMB, **trained | plain).test()
    plain |= {f'{part}_dataloader.dataset.split': None for part in ('train', 'val', 'test')}
    assert torch.equal(scores_of(tmp_path, **trained | plain)[1], scores_of(tmp_path, **trained)[1])
    build_runner(tmp_path, LIMB, **trained | plain).train()
    assert last_checkpoint(tmp_path)


def test_cb_focal_loss_with_the_strong_recipe(tmp_path, ann_file, capsys):
    loss = dict(type='CBFocalLoss', samples_per_cls=[4, 3, 3])
    options = {**THREE, 'ann_file': ann_file, 'model.cls_head.loss_cls': loss}
    build_runner(tmp_path, STRONG, **options).train()
    assert last_checkpoint(tmp_path) and 'label_smooth_eps is not used' in capsys.readouterr().err
    with pytest.raises(InputError, match='samples_per_cls must have 4 counts'):
        build_runner(tmp_path, STRONG, **options | {'model.cls_head.num_classes': 4})


def test_inference_skeleton_leaves_out_a_passer_by():
    cfg = load_config('mmaff_ntu60_xsub_2d_joint', **TINY)
    set_input(cfg, bodies=1)
    model, rng = init_recognizer(cfg, device='cpu'), np.random.default_rng(0)
    actor, other = rng.uniform(50, 200, (2, 1, 17, 2))
    actor, other = actor + rng.normal(0, 3, (30, 1, 17, 2)), other + 300

    def scores(frames):
        poses = [dict(keypoints=x, keypoint_scores=np.ones(x.shape[:2])) for x in frames]
        return inference_skeleton(model, poses, (480, 640)).pred_score

    crowded = [
        np.concatenate([other + t, x][:: (-1) ** t]) if 5 < t < 15 else x
        for t, x in enumerate(actor)
    ]
    assert torch.equal(scores(crowded), scores(actor))
    assert cfg.test_pipeline[0].type == 'ScaleSkeleton'  # the caller's config is unchanged


def test_fine_tuning_keeps_the_classifiers_rows_by_name(tmp_path, trained):
    four = {'model.cls_head.num_classes': 4, 'class_names': ['c', 'new', 'a', 'b']}
    runner = build_runner(tmp_path, LIMB, **trained | four, **{'optim_wrapper.optimizer.lr': 0.0})
    new, old = runner.train().state_dict(), read_checkpoint(trained['load_from']).weights
    for key in ('cls_head.fc.weight', 'cls_head.fc.bias'):
        assert torch.equal(new[key][[2, 3, 0]], old[key])
    assert 'keeps the rows of 3 of 4 classes' in runner.fine_tuning_report


@pytest.mark.parametrize('key', ['model.cls_head', 'train_dataloader.dataset'])
def test_several_labels_for_a_clip_are_said_to_be_unsupported(tmp_path, ann_file, key):
    with pytest.raises(InputError, match='multi_class=True is not supported'):
        build_runner(tmp_path, ann_file=ann_file, **{f'{key}.multi_class': True}).train()
