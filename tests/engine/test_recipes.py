import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmaction.registry import MODELS
from mmengine.dataset import Compose

from mmaff_ext import InputError, set_recipe
from mmaff_ext.apis import run_benchmark
from mmaff_ext.apis.run.experiments import EXPERIMENTS, find_experiment
from mmaff_ext.checkpoints import read_checkpoint
from mmaff_ext.engine.recipes import scale_schedule
from mmaff_ext.skeleton import get_layout

from ..helpers import TINY, build_runner, load_config, write_annotations
from ..test_configs import Recorder

STRONG = 'strong/strong_ntu120_xsub_limb'


@settings(max_examples=25)
@given(st.integers(2, 2500) | st.integers(2, 200_000), st.sampled_from(['paper', 'strong']))
def test_a_recipe_suits_the_size(clips, recipe):
    cfg = load_config()
    set_recipe(cfg, recipe, clips=clips)
    batch, epochs = cfg.train_dataloader.batch_size, cfg.train_cfg.max_epochs
    assert 2 <= batch <= max(clips // 2, 2)
    if clips >= 64:
        assert clips // batch * epochs >= (1900 if recipe == 'paper' else 1700)
    if clips >= 1600 and recipe == 'paper':
        assert cfg.to_dict() == load_config(recipe='paper').to_dict()


@pytest.mark.parametrize('name', EXPERIMENTS)
def test_strong_configs_keep_their_data_and_reach_their_network(name):
    paper, strong = find_experiment(name), find_experiment(name, 'strong')
    assert (paper.name, strong.name) == (name, f'{name}_strong')
    for stream, cfg in strong.configs.items():
        assert paper.configs[stream].optim_wrapper.optimizer.type == 'SGD'
        model = MODELS.build(cfg.model)
        assert len(model.backbone.blocks) == (
            3 if 'ntu' not in name else 8 if stream == 'limb' else 10
        )
        assert model.backbone.input_shape[2] == (12 if stream == 'limb' else 3)
        for part in ('train', 'val', 'test'):
            data, theirs = (c[f'{part}_dataloader'].dataset for c in (cfg, paper.configs[stream]))
            assert (data.ann_file, data.split) == (theirs.ann_file, theirs.split)
            assert data.pipeline == cfg[f'{part}_pipeline']
            joints = len(get_layout(data.pipeline[0].get('layout', 'ntu25')))
            inputs = Compose(data.pipeline)(dict(keypoint=np.random.rand(1, 9, joints, 3)))
            model.backbone.check_input(inputs['inputs'].shape[1:])


def test_the_strong_rate_warms_up_and_follows_a_cosine_at_any_batch(tmp_path):
    options = {
        'ann_file': write_annotations(tmp_path / 'clips.pkl', train=4),
        'train_cfg.max_epochs': 80,
        'train_cfg.val_interval': 100,
        'default_hooks.checkpoint.interval': 100,
    }
    cfg = load_config('strong/strong_utd_mhad_joint')
    options |= {key: cfg[key] for key in ('param_scheduler', 'optim_wrapper')}
    runner, seen = build_runner(tmp_path, STRONG, **options), Recorder()
    runner.register_hook(seen)
    runner.train()
    expected = [0.01 * min(0.2 * (i + 1), 1) * (1 + math.cos(math.pi * i / 80)) for i in range(80)]
    assert [rate for (rate,) in seen.rates.values()] == pytest.approx(expected)


def test_a_strong_run_in_two_processes_resumes_to_the_same_weights(tmp_path):
    options = dict(recipe='strong', work_dir=tmp_path, nproc=2, epochs=3, cfg_options=TINY)
    options['ann_file'] = write_annotations(tmp_path / 'clips.pkl', train=16)
    run_benchmark('ntu120_xsub', **options)
    last = tmp_path / 'limb' / 'epoch_3.pth'
    unbroken = read_checkpoint(last).weights
    last.unlink()
    (tmp_path / 'limb.pkl').unlink()
    run_benchmark('ntu120_xsub', **options)
    torch.testing.assert_close(read_checkpoint(last).weights, unbroken, rtol=0, atol=0)


def test_a_config_that_cannot_take_a_recipe_says_so(tmp_path):
    for stream, cfg in find_experiment('utd_mhad').configs.items():
        (tmp_path / f'{stream}.py').write_text(f'_base_ = {cfg.filename!r}')
    with pytest.raises(InputError, match=r'joint\.py: cannot take --recipe'):
        find_experiment(tmp_path, 'strong')
    with pytest.raises(InputError, match="recipe is 'best'"):
        find_experiment('utd_mhad', 'best')


def test_what_a_recipe_cannot_follow_is_refused(tmp_path, ann_file):
    with pytest.raises(InputError, match='by a base config already'):
        set_recipe(load_config(STRONG), 'paper', clips=100)
    own = [dict(type='LinearLR', end=5), dict(type='CosineAnnealingLR', T_max=195)]
    with pytest.raises(InputError, match="is not a recipe's"):
        scale_schedule(load_config(param_scheduler=own), 2)
    options = {'ann_file': ann_file, 'optim_wrapper.optimizer.nesterov': False}
    with pytest.raises(InputError, match=r'optim_wrapper has an unknown option.*nesterov'):
        build_runner(tmp_path, STRONG, **options).train()
    build_runner(tmp_path, STRONG, ann_file=ann_file).train()
    longer = {'ann_file': ann_file, 'resume': True, 'train_cfg.max_epochs': 2}
    with pytest.raises(InputError, match='cosine schedule is for a run of another length'):
        build_runner(tmp_path, STRONG, **longer).train()


@pytest.mark.parametrize(('epochs', 'warm_up'), [(1, 1), (160, 10)])
def test_epochs_scale_the_strong_warm_up(epochs, warm_up):
    cfg = load_config(STRONG, **{'train_cfg.max_epochs': 3})
    scale_schedule(cfg, epochs)
    assert (cfg.param_scheduler[0].end, cfg.train_cfg.max_epochs) == (warm_up, epochs)
