"""The merged configs, and the recipe as the Runner really carries it out."""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.hooks import Hook

from mmaff_ext.apis.run.experiments import EXPERIMENTS, find_experiment
from mmaff_ext.config_files import CONFIG_DIR

from .helpers import build_runner, write_annotations

NAMED = sorted(
    path
    for path in CONFIG_DIR.glob('**/*_ntu*_x*.py')
    if not re.search('_2d_|stgcnpp|strong', path.name)
)


def test_every_benchmark_has_three_streams():
    expected = {f'mmaff_{b}_{s}.py' for b in EXPERIMENTS for s in ('joint', 'bone', 'limb')}
    assert {path.name for path in CONFIG_DIR.glob('*.py')} == expected


@pytest.mark.parametrize('path', NAMED, ids=lambda path: path.stem)
def test_a_config_is_what_its_name_says(path):
    _, dataset, protocol, stream = path.stem.split('_', 3)
    cfg = Config.fromfile(path)
    model = MODELS.build(cfg.model)
    assert model.cls_head.num_classes == len(set(cfg.class_names)) == int(dataset[3:])
    assert len(model.backbone.blocks) == (8 if stream == 'limb' else 10)
    for part, split in (('train', 'train'), ('val', 'val'), ('test', 'val')):
        data = cfg[f'{part}_dataloader'].dataset
        assert data.ann_file == cfg.ann_file == cfg.default_ann_file
        assert data.ann_file == f'data/skeleton/{dataset}_3d.pkl'
        assert data.split == f'{protocol}_{split}'
        assert data.pipeline == cfg[f'{part}_pipeline']
        assert [step.stream for step in data.pipeline if 'stream' in step] == [stream]
        inputs = Compose(data.pipeline)(dict(keypoint=np.ones((1, 9, 25, 3))))['inputs']
        slots, joints, channels = model.backbone.input_shape
        assert inputs.shape == (1, slots, 64, joints, channels)


@pytest.mark.parametrize(
    ('name', 'weights'),
    [
        ('ntu60_xsub', [0.6, 0.8, 0.6]),
        ('ntu60_xview', [0.6, 0.6, 0.5]),
        ('ntu120_xsub', [0.6, 0.8, 0.6]),
        ('ntu120_xset', [0.6, 1.0, 0.8]),
    ],
)
def test_fusion_weights_are_the_authors(name, weights):
    configs = find_experiment(name).configs
    assert [configs[s].fusion_weight for s in ('joint', 'bone', 'limb')] == weights


@pytest.mark.parametrize('stream', ['joint', 'bone', 'limb'])
@pytest.mark.parametrize(
    ('name', 'bodies', 'joints', 'classes'),
    [('utd_mhad', 1, 20, 27), ('nw_ucla', 1, 20, 10), ('ntu60_xview_2d', 2, 17, 60)],
)
def test_other_skeletons_reach_their_network(name, bodies, joints, classes, stream):
    cfg = find_experiment(name).configs[stream]
    model = MODELS.build(cfg.model)
    assert model.cls_head.num_classes == len(set(cfg.class_names)) == classes
    assert len(model.backbone.blocks) == (8 if stream == 'limb' else 10)
    clip = dict(keypoint=np.random.rand(bodies, 9, joints, 2 if '2d' in name else 3))
    if '2d' in name:
        clip['keypoint_score'] = np.random.rand(bodies, 9, joints)
    for part in ('train', 'val', 'test'):
        inputs = Compose(cfg[f'{part}_dataloader'].dataset.pipeline)(clip)['inputs']
        model.backbone.check_input(inputs.shape[1:])


def test_mmaction2s_2d_annotations_train(tmp_path):
    def to_2d(clips):
        for clip in clips:
            shape = (*clip['keypoint'].shape[:2], 17)
            pixels = np.random.uniform(0, 1920, (*shape, 2)).astype(np.float16)
            score = np.random.rand(*shape).astype(np.float16)
            pixels[1:, :9] = score[1:, :9] = 0
            clip.update(keypoint=pixels, keypoint_score=score, img_shape=(1080, 1920))

    ann_file = write_annotations(tmp_path / 'ntu60_2d.pkl', edit=to_2d)
    runner = build_runner(tmp_path, 'mmaff_ntu60_xsub_2d_bone', ann_file=ann_file)
    norm = runner.train().backbone.input_norm
    x, y, confidence = norm.running_mean.view(2, 17, 3)[0].T
    assert 0.4 < confidence.mean() < 0.6 and max(x.abs().max(), y.abs().max()) < 0.3


class Recorder(Hook):
    def __init__(self):
        self.rates, self.clips = defaultdict(set), defaultdict(Counter)

    def before_train_iter(self, runner, batch_idx, data_batch):
        self.rates[runner.epoch].update(runner.optim_wrapper.get_lr()['lr'])
        self.clips[runner.epoch].update(sample.frame_dir for sample in data_batch['data_samples'])


def test_the_recipe(tmp_path):
    options = {
        'ann_file': write_annotations(tmp_path / 'clips.pkl', train=9),
        'train_cfg.max_epochs': Config.fromfile(NAMED[-1]).train_cfg.max_epochs,
        'train_cfg.val_interval': 100,
        'default_hooks.checkpoint.interval': 100,
    }
    runner, seen = build_runner(tmp_path, **options), Recorder()
    runner.register_hook(seen)
    runner.train()
    paper = [0.02, 0.04, 0.06, 0.08] + [0.1] * 31 + [0.01] * 20 + [0.001] * 25
    rates = [rate * 128 / 4 for epoch in seen.rates.values() for rate in epoch]
    assert rates == pytest.approx(paper)
    # One pass an epoch, without the partial batch.
    assert all(list(clips.values()) == [1] * 8 for clips in seen.clips.values())
    (group,) = runner.optim_wrapper.optimizer.param_groups
    assert (group['momentum'], group['nesterov'], group['weight_decay']) == (0.9, True, 4e-4)
    assert len(group['params']) == len(list(runner.model.parameters()))


def test_two_processes_make_the_papers_batch():
    cfg = Config.fromfile(NAMED[-1])
    assert 2 * cfg.train_dataloader.batch_size == cfg.auto_scale_lr.base_batch_size == 128
