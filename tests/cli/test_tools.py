"""The real launch scripts, ours and upstream's, on a tiny network."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mmaff_ext import config_path
from mmaff_ext.cli.upstream import TOOLS as UPSTREAM
from mmaff_ext.evaluation import fuse_dumps
from mmaff_ext.evaluation.dumps import read_dump

from ..helpers import ROOT, TINY, cfg_options, free_port, run, write_annotations

TOOLS = ROOT / 'tools'
CONFIG = config_path('mmaff_ntu120_xsub_limb')
CHECKPOINT = 'work_dirs/mmaff_ntu120_xsub_limb/epoch_{}.pth'


def epochs(count):
    return cfg_options(**{'train_cfg.max_epochs': count, 'train_dataloader.num_workers': 1})


@pytest.fixture(scope='module')
def trained(tmp_path_factory):
    """A folder where two processes trained an epoch, and then resumed for another."""
    folder = tmp_path_factory.mktemp('a folder')
    (folder / 'data' / 'skeleton').mkdir(parents=True)
    write_annotations(folder / 'data' / 'skeleton' / 'ntu120_3d.pkl', train=16)
    command = ['bash', TOOLS / 'dist_train.sh', CONFIG, 2]
    first = run(*command, *epochs(1), cwd=folder, PORT='').stdout
    second = run(*command, '--resume', *epochs(2), cwd=folder).stdout
    return folder, first, second


def steps(log):
    found = re.findall(r'Epoch\(train\) +\[(\d+)\]\[\d+/(\d+)\] +lr: (\S+)', log)
    return [(int(epoch), int(count), float(rate)) for epoch, count, rate in found]


def test_two_processes_train_and_resume(trained):
    folder, first, second = trained
    assert steps(first) == [(1, 2, 0.02 * 8 / 128)]
    assert steps(second) == [(2, 2, 0.04 * 8 / 128)]
    assert torch.load(folder / CHECKPOINT.format(2), weights_only=True)['meta']['iter'] == 4
    assert sorted(path.name for path in folder.iterdir() if path.is_dir()) == ['data', 'work_dirs']


def test_our_tools_and_upstreams_agree(trained):
    folder, model = trained[0], [CONFIG, CHECKPOINT.format(2)]
    run('bash', TOOLS / 'dist_test.sh', *model, 2, '--dump', 'a.pkl', *cfg_options(), cwd=folder)
    run(sys.executable, UPSTREAM / 'test.py', *model, '--dump', 'b.pkl', *cfg_options(), cwd=folder)
    ours, theirs = read_dump(folder / 'a.pkl'), read_dump(folder / 'b.pkl')
    assert ours.names == theirs.names == [f'c{i}' for i in range(16, 23)]
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-5)
    assert ours.scores.min() < 0  # logits

    top5 = fuse_dumps([folder / 'a.pkl', folder / 'b.pkl'])['top5']['fused']
    analysis = UPSTREAM / 'analysis_tools'
    report = run(
        sys.executable, analysis / 'report_accuracy.py', '--preds', 'a.pkl', 'b.pkl', cwd=folder
    )
    assert f'Top 5 Accuracy: {top5:.4f}' in report.stdout
    metrics = run(sys.executable, analysis / 'eval_metric.py', CONFIG, 'a.pkl', cwd=folder)
    assert f"'acc/top5': {top5}" in metrics.stdout


def test_upstreams_train_on_a_users_own_config(tmp_path, ann_file):
    (tmp_path / 'mine.py').write_text(
        "_base_ = __import__('mmaff_ext').config_path('mmaff_ntu120_xsub_bone.py')\n"
        f'ann_file = {ann_file!r}\n'
    )
    log = run(sys.executable, UPSTREAM / 'train.py', 'mine.py', *epochs(1), cwd=tmp_path).stdout
    assert steps(log) == [(1, 2, 0.02 * TINY['train_dataloader.batch_size'] / 128)]


def test_two_nodes(tmp_path, ann_file):
    port = free_port()

    def node(rank):
        command = ['bash', TOOLS / 'dist_train.sh', CONFIG, 1, *epochs(1), f'ann_file={ann_file}']
        env = dict(NNODES='2', NODE_RANK=rank, PORT=port, MASTER_ADDR='127.0.0.1')
        return run(*command, cwd=tmp_path, **env).stdout

    with ThreadPoolExecutor() as pool:
        log, _ = pool.map(node, '01')
    assert steps(log) == [(1, 1, 0.02 * 8 / 128)]


def write_scripts(folder, scripts):
    for name, text in scripts.items():
        (folder / name).write_text(f'#!/usr/bin/env bash\n{text}\n')
        (folder / name).chmod(0o755)


def test_slurm(tmp_path, ann_file):
    """With stand-ins for Slurm's two commands, which start the tasks on this machine."""
    scripts = {
        'scontrol': 'echo 127.0.0.1',
        'srun': """echo "$@" > srun.txt
            while [[ $1 == --* ]]; do shift; done
            export SLURM_NTASKS=2 SLURM_NODELIST=here
            SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
            SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!""",
    }
    write_scripts(tmp_path, scripts)
    command = ['bash', TOOLS / 'slurm_train.sh', 'part', 'job', CONFIG, *epochs(1)]
    log = run(*command, f'ann_file={ann_file}', cwd=tmp_path, PATH=tmp_path).stdout
    assert steps(log) == [(1, 1, 0.02 * 8 / 128)]
    assert {'--partition=part', '--ntasks=2'} <= set((tmp_path / 'srun.txt').read_text().split())


def test_slurm_jobs_and_steps_have_ports_of_their_own(tmp_path):
    scripts = {'srun': 'while [[ $1 == --* ]]; do shift; done; "$@"', 'port': 'echo $MASTER_PORT'}
    write_scripts(tmp_path, scripts)

    def port(job, step, given=''):
        command = ['bash', TOOLS / 'slurm_train.sh', 'part', 'job', CONFIG]
        env = dict(SLURM_JOB_ID=str(job), SLURM_STEP_ID=str(step), PORT=given, PYTHON='port')
        return int(run(*command, cwd=tmp_path, PATH=tmp_path, **env).stdout)

    ports = [port(job, step) for job in (59_999, 60_000) for step in (0, 1)]
    assert len(set(ports)) == 4 and all(12_000 <= number < 32_000 for number in ports)
    assert port(59_999, 0) == ports[0] and port(59_999, 0, given='4321') == 4321


def test_upstreams_video_drawing_is_refused(tmp_path):
    result = run('python', TOOLS / 'test.py', CONFIG, 'a.pth', '--show', cwd=tmp_path, ok=False)
    assert 'use `mmaff show`' in result.stderr


def test_bad_input_in_two_processes_is_a_message(tmp_path):
    result = run('bash', TOOLS / 'dist_train.sh', CONFIG, 2, cwd=tmp_path, ok=False)
    assert 'error: data/skeleton/ntu120_3d.pkl: there is no such annotation file' in result.stderr
