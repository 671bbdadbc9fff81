"""Streams that are trained at once, in forks of this process."""

import os
import signal
import sys
import time

import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import run_benchmark
from mmaff_ext.apis.run import side_by_side
from mmaff_ext.apis.run.experiments import find_experiment
from mmaff_ext.apis.run.side_by_side import run_side_by_side, threads_each
from mmaff_ext.engine.runner import apply_ann_file
from mmaff_ext.progress import say

from ..engine.jobs import last_weights
from ..helpers import TINY

pytestmark = pytest.mark.skipif(
    sys.platform != 'linux' or torch.cuda.device_count() > 0, reason='streams take turns here'
)


@pytest.fixture
def cores():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_each_stream_gets_the_weights_that_it_would_alone(tmp_path, ann_file, cores, capsys):
    def run(name, threads):
        cores(threads)
        options = dict(ann_file=ann_file, work_dir=tmp_path / name, epochs=2, cfg_options=TINY)
        return run_benchmark('ntu120_xsub', **options)

    assert run('at once', 2) == run('in turn', 1)
    assert capsys.readouterr().err.count('limb: Training on cpu, 1 process with 1 thread') == 2
    (tmp_path / 'at once' / 'limb' / 'epoch_2.pth').unlink()
    run('at once', 2)  # with one stream left, which must not get both threads
    assert 'with 1 thread' in capsys.readouterr().err
    for stream in ('joint', 'bone', 'limb'):
        weights = (last_weights(tmp_path / name / stream) for name in ('at once', 'in turn'))
        torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_fork_can_use_several_threads_after_its_parent_did(cores, capsys):
    def job():
        say(f'{torch.ones(2**20).add(1).sum():.0f} on {torch.get_num_threads()}')

    cores(3)
    job()
    run_side_by_side({'a': job}, 2)
    assert capsys.readouterr().err == '2097152 on 3\n2097152 on 2\n'


def refuse():
    raise InputError('clips.pkl: is empty')


@pytest.mark.parametrize(
    ('job', 'error', 'message'),
    [
        (refuse, InputError, '^bone: clips.pkl: is empty$'),
        (lambda: 1 / 0, RuntimeError, 'ZeroDivisionError'),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), ChildProcessError, 'bone ended .* -9'),
    ],
)
def test_a_failure_ends_the_other_streams(tmp_path, job, error, message):
    def slow():
        time.sleep(30)
        (tmp_path / 'finished').touch()

    with pytest.raises(error, match=message):
        run_side_by_side({'joint': slow, 'bone': job}, 1)
    assert not (tmp_path / 'finished').exists()


@pytest.mark.parametrize(
    ('name', 'recipe', 'gigabytes', 'threads', 'each'),
    [
        ('utd_mhad', 'strong', 8, 2, 1),
        ('utd_mhad', 'strong', 8, 16, 5),
        ('utd_mhad', 'strong', 8, 1, None),
        ('utd_mhad', 'strong', 4, 16, None),
        ('ntu120_xsub', 'paper', 32, 16, None),
        ('ntu120_xsub', 'paper', 128, 16, 5),
    ],
)
def test_only_with_cores_and_memory_to_share(
    monkeypatch, ann_file, cores, name, recipe, gigabytes, threads, each
):
    monkeypatch.setattr(side_by_side, 'machine_memory', lambda: gigabytes << 30)
    configs = find_experiment(name, recipe).configs.values()
    for cfg in configs:
        cfg.ann_file = ann_file
        apply_ann_file(cfg)
    cores(threads)
    assert threads_each(configs, 1) == each
    assert threads_each(configs, 2) is None
