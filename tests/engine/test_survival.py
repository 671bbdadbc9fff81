"""Kills, full disks and lost losses, in real processes."""

import os
import re
import shutil
import signal

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from mmaff_ext import InputError
from mmaff_ext.checkpoints import last_checkpoint, read_checkpoint
from mmaff_ext.files import locking

from ..helpers import build_runner, load_config, write_annotations
from .jobs import last_weights, run_job


def assert_same(weights, expected):
    torch.testing.assert_close(weights, expected, rtol=0, atol=0)


@pytest.fixture(scope='module')
def options(tmp_path_factory):
    """Four epochs of four steps in one process, and of two steps in two."""
    return {
        'ann_file': write_annotations(tmp_path_factory.mktemp('data') / 'clips.pkl', train=16),
        'train_cfg.max_epochs': 4,
        'train_cfg.val_interval': 3,
        'model.cls_head.dropout': 0.2,
        'randomness.seed': 7,
    }


@pytest.fixture(scope='module')
def unbroken(tmp_path_factory, options):
    folder = tmp_path_factory.mktemp('unbroken') / 'run'
    assert run_job(folder, options)[0] == [0]
    return folder


def test_kills_a_full_disk_and_a_move_change_no_weight(tmp_path, options, unbroken):
    folder, moved = tmp_path / 'run', tmp_path / 'moved'
    options = {**options, 'resume': True, 'default_hooks.checkpoint.max_keep_ckpts': 1}
    workers = {'train_dataloader.num_workers': 2}
    assert run_job(folder, options | workers, mishap=('kill', 6))[0] == [-signal.SIGKILL]

    options['randomness.seed'] = None  # the checkpoint has it
    assert run_job(folder, options, mishap=('kill in write', 9))[0] == [-signal.SIGXFSZ]
    assert [path.stat().st_size for path in folder.glob('.partial*')] == [90_000]

    codes, output = run_job(folder, options, mishap=('full', 9))
    assert codes == [1]
    assert re.search(r'error: .*run/epoch_3\.pth: cannot be written .*--resume', output)
    assert [path.name for path in folder.glob('*.pth')] == ['epoch_2.pth']

    folder.rename(moved)
    assert run_job(moved, options | {'train_dataloader.num_workers': 1})[0] == [0]
    assert_same(last_weights(moved), last_weights(unbroken))
    assert [path.name for path in moved.glob('*.pth')] == ['epoch_4.pth']
    assert not folder.exists()


def test_two_processes_resume_exactly(tmp_path, options):
    whole, killed = tmp_path / 'whole', tmp_path / 'killed'
    assert run_job(whole, options, 2)[0] == [0, 0]
    options = {**options, 'resume': True, 'train_dataloader.num_workers': 1}
    codes, output = run_job(killed, options, 2, mishap=('kill', 5))
    assert codes == [-signal.SIGKILL, 1] and 'another process of this job has ended' in output
    assert run_job(killed, options, 2)[0] == [0, 0]
    assert_same(last_weights(killed), last_weights(whole))


def test_checkpoints_within_an_epoch_resume_exactly(tmp_path, options):
    """In two processes an epoch has two steps: step 1 is inside one, and step 2 ends one."""
    whole = tmp_path / 'whole'
    options = options | {
        'train_cfg.max_epochs': 2,
        'default_hooks.checkpoint.by_epoch': False,
        'default_hooks.checkpoint.max_keep_ckpts': 4,
    }
    assert run_job(whole, options, 2)[0] == [0, 0]
    for name in ('iter_1', 'iter_2'):
        resume = {'resume': True, 'load_from': str(whole / f'{name}.pth')}
        assert run_job(tmp_path / name, options | resume, 2)[0] == [0, 0]
        assert_same(last_weights(tmp_path / name), last_weights(whole))


def test_disk_use_does_not_grow(unbroken):
    sizes = {path.name: path.stat().st_size for path in unbroken.glob('*.pth')}
    assert sorted(sizes) == ['epoch_2.pth', 'epoch_3.pth', 'epoch_4.pth']
    assert max(sizes.values()) - min(sizes.values()) <= 64


def test_a_copy_leaves_its_original_alone(tmp_path, ann_file):
    best = {'ann_file': ann_file, 'default_hooks.checkpoint.save_best': 'acc/top1'}
    original = tmp_path / 'original'
    build_runner(original, **best).train()
    before = {path: path.read_bytes() for path in original.rglob('*') if path.is_file()}
    copy = shutil.copytree(original, tmp_path / 'copy')
    runner = build_runner(copy, **best, resume=True, **{'train_cfg.max_epochs': 2})
    (hook,) = (hook for hook in runner.hooks if hasattr(hook, 'is_better_than'))
    hook.is_better_than['acc/top1'] = lambda new, old: True
    runner.train()
    assert {path: path.read_bytes() for path in original.rglob('*') if path.is_file()} == before
    assert [path.name for path in copy.glob('best*')] == ['best_acc_top1_epoch_2.pth']


def test_a_run_is_neither_overwritten_nor_mixed(tmp_path, options, unbroken):
    folder = shutil.copytree(unbroken, tmp_path / 'run')
    (folder / 'last_checkpoint').unlink()  # as after a kill just before it is first written
    before = {path: path.read_bytes() for path in folder.glob('*.p*')}
    bare = tmp_path / 'bare.pth'
    torch.save(last_weights(folder), bare)
    other_clips = write_annotations(tmp_path / 'a.pkl', 16, edit=lambda c: c[0].update(label=2))
    dataset = load_config().train_dataloader.dataset
    dataset.ann_file = options['ann_file']
    twice = dict(_delete_=True, type='RepeatDataset', times=2, dataset=dataset)
    for changes, message in (
        ({'train_dataloader.dataset': twice}, 'had 4 steps an epoch, but this one has 8'),
        ({'resume': False}, r'holds a run, up to epoch_4\.pth'),
        ({'load_from': str(unbroken / 'epoch_2.pth')}, 'holds a run'),
        ({'train_dataloader.batch_size': 8}, 'had 4 clips a step, but this one has 8'),
        ({'ann_file': other_clips}, 'trained on other clips or labels'),
        ({'work_dir': str(tmp_path / 'new'), 'load_from': str(bare)}, 'no optimizer state'),
    ):
        given = {'work_dir': folder, 'resume': True, **options, **changes}
        with pytest.raises(InputError, match=message):
            build_runner(**given).train()
    with locking(folder):
        codes, output = run_job(folder, {**options, 'resume': True}, 2)
    assert codes == [1, 1] and 'run: another run is writing there' in output
    assert {path: path.read_bytes() for path in folder.glob('*.p*')} == before


def test_fine_tuning_that_was_killed_before_its_first_checkpoint(tmp_path, options, unbroken):
    config = tmp_path / 'mine.py'
    config.write_text(
        "_base_ = __import__('mmaff_ext').config_path('mmaff_ntu120_xsub_joint')\n"
        f'load_from = {str(last_checkpoint(unbroken))!r}\n'
    )
    resume = {'ann_file': options['ann_file'], 'resume': True, 'load_from': None}  # as --resume
    runner = build_runner(tmp_path / 'run', str(config), **resume)
    assert runner.train().backbone.input_norm.num_batches_tracked == 16 + 4


@pytest.mark.parametrize('workers', [0, 2])
def test_every_rank_batch_and_epoch_has_its_own_augmentations(tmp_path, workers):
    def all_alike(clips):
        for clip in clips:
            clip['keypoint'] = clips[1]['keypoint']

    ann_file = write_annotations(tmp_path / 'a.pkl', train=8, edit=all_alike)
    options = {'ann_file': ann_file, 'train_dataloader.num_workers': workers}
    runner = build_runner(tmp_path, **options)
    loader, seen = runner.train_dataloader, []
    for seed, rank, epoch in ((1, 0, 0), (1, 0, 1), (1, 1, 0), (2, 0, 0), (1, 0, 0)):
        loader.sampler.set_seed(seed, rank)
        loader.sampler.set_epoch(epoch)
        seen += [clip.numpy().tobytes() for batch in loader for clip in batch['inputs']]
    runner.call_hook('after_run')
    assert len(set(seen[:32])) == 32 and seen[32:] == seen[:8]


class Spoil(Hook):
    """Makes the input or the gradient of one step NaN."""

    def __init__(self, step, gradient=False):
        self.step, self.gradient = step, gradient

    def before_train_iter(self, runner, batch_idx, data_batch):
        if runner.iter + 1 == self.step:
            self.clips = [sample.frame_dir for sample in data_batch['data_samples']]
            if self.gradient:
                runner.model.cls_head.fc.bias.register_hook(lambda grad: grad * torch.nan)
            else:
                data_batch['inputs'][0][0, 0] = torch.nan


@pytest.mark.parametrize('gradient', [False, True])
def test_a_run_that_stops_being_finite_ends_and_keeps_its_checkpoint(tmp_path, options, gradient):
    runner = build_runner(tmp_path, **options, **{'default_hooks.checkpoint.max_keep_ckpts': 1})
    spoil = Spoil(8 if gradient else 6, gradient)
    runner.register_hook(spoil)
    with pytest.raises(InputError, match=r'last good checkpoint is .*epoch_1\.pth') as error:
        runner.train()
    loss = f'the loss is nan at step 6 (epoch 2), on clips {", ".join(spoil.clips)}.'
    assert ('weights are not finite after step 8' if gradient else loss) in str(error.value)
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_1.pth']
    assert all(
        x.isfinite().all() for x in read_checkpoint(tmp_path / 'epoch_1.pth').weights.values()
    )


def test_a_bad_clip_is_named_whichever_process_has_it(tmp_path, options):
    """In one of the two processes, c5 has a label whose loss has the weight NaN."""
    ann_file = write_annotations(tmp_path / 'a.pkl', 16, edit=lambda c: c[5].update(label=9))
    weights = [np.nan if label == 9 else 1.0 for label in range(120)]
    loss = dict(type='CrossEntropyLoss', class_weight=weights)
    for seed in (0, 1):
        given = {'ann_file': ann_file, 'model.cls_head.loss_cls': loss, 'randomness.seed': seed}
        codes, output = run_job(tmp_path / f'{seed}', given, 2)
        named = re.findall(r'the loss is nan at step \d .*on clips (.*?)\.', output)
        assert codes == [1, 1] and len(named) == 2 and all('c5' in x.split(', ') for x in named)


def test_losses_are_read_only_for_a_log_line(tmp_path, options):
    reads = []

    class OnDevice(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if function.__name__ in ('item', 'tolist', '__float__', '__bool__', 'cpu', 'numpy'):
                reads.append(runner.iter + 1)
            return super().__torch_function__(function, types, args, kwargs)

    options = {**options, 'train_cfg.max_epochs': 1, 'train_dataloader.batch_size': 2}
    runner = build_runner(tmp_path, **options, **{'default_hooks.logger.interval': 5})
    runner.model.train_step = lambda *args, **kwargs: {
        'loss': torch.tensor(runner.iter + 1.0).as_subclass(OnDevice)
    }
    runner.train()
    assert reads == [5, 8]
    assert runner.message_hub.get_scalar('train/loss').data[0].tolist() == list(range(1, 9))
    log = (tmp_path / runner.timestamp / 'vis_data' / 'scalars.json').read_text()
    assert re.findall(r'"loss": ([\d.]+)', log) == ['3.0', '4.5']


def test_a_log_that_cannot_be_written_ends_the_run(tmp_path, options):
    if not os.path.exists('/dev/full'):
        pytest.skip('needs /dev/full')
    runner = build_runner(tmp_path, **options, log_level='INFO')
    with open('/dev/full', 'wb', buffering=0) as full:
        os.dup2(full.fileno(), runner.logger.handlers[-1].stream.fileno())
    with pytest.raises(OSError, match=r'cannot be written \(No space left on device\)'):
        runner.train()
