import pytest

from mmaff_ext import InputError, config_path
from mmaff_ext.apis import run_benchmark
from mmaff_ext.cli.main import main
from mmaff_ext.engine.overrides import merge_options

from ..helpers import build_runner, load_config


@pytest.mark.parametrize(
    ('key', 'nearest'),
    [
        ('lr', 'optim_wrapper.optimizer.lr'),
        ('optimizer.lr', 'optim_wrapper.optimizer.lr'),
        ('optim_wrapper.lr', 'optim_wrapper.optimizer.lr'),
        ('optim_wrapper.optimizer.weight_decy', 'optim_wrapper.optimizer.weight_decay'),
        ('optim_wrapper.accumulative_count', 'optim_wrapper.accumulative_counts'),
        ('optim_wrapper.paramwise_cfg.bias_decay', 'optim_wrapper.paramwise_cfg.bias_decay_mult'),
        ('batch_size', 'train_dataloader.batch_size'),
        ('epochs', 'train_cfg.max_epochs'),
        ('seed', 'randomness.seed'),
        ('fusion_weights', 'fusion_weight'),
        ('test_dataloder.batch_size', 'test_dataloader.batch_size'),
        ('test_dataloader.batchsize', 'test_dataloader.batch_size'),
        ('test_dataloader.dataset.splits', 'test_dataloader.dataset.split'),
        ('auto_scale_lr.enabled', 'auto_scale_lr.enable'),
        ('env_cfg.cudnn_benchmarks', 'env_cfg.cudnn_benchmark'),
        ('default_hooks.checkpoint.intervall', 'default_hooks.checkpoint.interval'),
        ('default_hooks.checkpoints.interval', 'default_hooks.checkpoint.interval'),
        ('model.dropout', 'model.cls_head.dropout'),
        ('model.test_cfg.average_clips', 'model.cls_head.average_clips'),
        ('param_scheduler.1.gama', 'param_scheduler.1.gamma'),
        (
            'train_dataloader.dataset.pipeline.2.angle',
            'train_dataloader.dataset.pipeline.2.max_angle',
        ),
        ('dataset_type', '.*'),
        ('_lr', '.*'),
        ('model.cls_head.loss_cls.clas_weight', '.*'),
    ],
)
def test_a_key_that_nothing_reads_is_refused_with_the_nearest(key, nearest):
    with pytest.raises(InputError, match=f'nothing reads {key}; the nearest key is {nearest}$'):
        merge_options(load_config(), {key: 5})


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'train_pipeline.1.num_frames': 8}, 'set train_dataloader.dataset.pipeline.1.num_frames'),
        ({'param_scheduler.7.gamma': 1}, 'does not fit the lists'),
        ({'fusion_weight.bone': 1}, 'does not fit the lists'),
        ({'auto_scale_lr': {'enabled': False}}, 'nothing reads auto_scale_lr'),
        ({'custom_imports.imports': ['absent']}, 'Failed to import absent'),
        ({'custom_hooks.0.type': 'EMAHook'}, 'custom_hooks is a list'),
        ({'default_hooks.checkpoints': None}, 'nothing reads default_hooks.checkpoints'),
        ({'auto_scale_lr.enable': False, 'auto_scale_lr.base_batch_size': 8}, 'without auto_scale'),
    ],
)
def test_other_keys_that_would_change_nothing(options, message):
    with pytest.raises(InputError, match=message):
        merge_options(load_config(), options)


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('mmaff_ntu60_xsub_joint', {'randomness.seed': 3, 'compile': False, 'device': 'cpu'}),
        ('mmaff_ntu60_xsub_joint', {'optim_wrapper.clip_grad.max_norm': 3, 'val_cfg': None}),
        ('mmaff_ntu60_xsub_joint', {'default_hooks.checkpoint.by_epoch': False}),
        ('mmaff_ntu60_xsub_joint', {'default_hooks.ema.type': 'EMAHook'}),
        ('mmaff_ntu60_xsub_joint', {'param_scheduler.0.convert_to_iter_based': True}),
        ('mmaff_ntu60_xsub_joint', {'train_dataloader.dataset.indices': 9, 'ann_file': 'a.pkl'}),
        (
            'mmaff_ntu60_xsub_joint',
            {'optim_wrapper.clip_grad.foreach': True, 'default_hooks.timer': None},
        ),
        ('strong/strong_nw_ucla_limb', {'optim_wrapper.optimizer.momentum': 0.9}),
        ('examples/stgcnpp_taffneck_ntu60_xsub_joint', {'model.backbone.tcn_dropout': 0.1}),
    ],
)
def test_keys_that_are_read_merge_as_in_mmengine(name, options):
    merge_options(cfg := load_config(name), options)
    assert cfg.to_dict() == load_config(name, **options).to_dict()


def test_a_variable_of_the_config_is_refused_unless_own_modules_could_read_it(capsys):
    with pytest.raises(InputError, match='nothing reads lr'):
        merge_options(load_config(lr=0.1), {'lr': 5})
    merge_options(load_config(lr=0.1, custom_imports={'imports': ['mine']}), {'lr': 5})
    assert 'lr has no effect, unless' in capsys.readouterr().err


def test_ann_file_must_reach_a_loader():
    cfg = load_config()
    cfg.pop('default_ann_file')
    with pytest.raises(InputError, match='no loader of this config follows ann_file'):
        merge_options(cfg, {'ann_file': 'a.pkl'})


def test_every_command_refuses_before_it_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', ['mmaff'])
    config = config_path('mmaff_ntu60_xsub_joint')
    for command in (
        ['run', 'ntu60_xsub'],
        ['train', config],
        ['test', config, 'a.pth'],
        ['confusion_matrix', config, 'a.pth', '--out', 'a.pkl'],
    ):
        with pytest.raises(SystemExit, match='error: --cfg-options: nothing reads lr'):
            main([*command, '--cfg-options', 'lr=5'])
    with pytest.raises(InputError, match='sets work_dir itself; use --work-dir'):
        run_benchmark('ntu60_xsub', cfg_options={'work_dir': 'elsewhere'})
    assert not list(tmp_path.iterdir())


def test_amps_own_options_are_known_to_be_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', ['mmaff'])
    options = ['--amp', '--cfg-options', 'optim_wrapper.loss_scale=512.0', 'device=cpu']
    with pytest.raises(SystemExit, match='--amp needs a GPU'):
        main(['train', config_path('mmaff_ntu60_xsub_joint'), *options])
    with pytest.raises(InputError, match='accumulative_counts is 0'):
        build_runner(tmp_path, **{'optim_wrapper.accumulative_counts': 0})
