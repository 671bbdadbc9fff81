"""How jobs under torchrun end. They all run at once, so none may need a fixed port."""

import os
import signal
import subprocess

import pytest

from mmaff_ext import config_path
from mmaff_ext.engine.launch import torchrun

from ..helpers import ROOT, cfg_options, write_annotations
from .jobs import start, wait_until

PROCESSES = {'rank': 2, 'ctrl-c': 1, 'launcher': 1}


def processes():
    """Each living process's parent."""
    table = subprocess.run(['ps', '-Ao', 'pid=,ppid=,stat='], capture_output=True, text=True)
    rows = map(str.split, table.stdout.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith('Z')}


def children(*parents):
    return [pid for pid, parent in processes().items() if parent in parents]


@pytest.fixture(scope='module')
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp('jobs')
    endless = {'train_cfg.max_epochs': 10**5, 'train_dataloader.num_workers': 1}
    options = cfg_options(ann_file=write_annotations(folder / 'a.pkl'), **endless)
    train = [str(ROOT / 'tools' / 'train.py'), config_path('mmaff_ntu120_xsub_joint')]
    launchers, found = {}, {}
    try:
        for name, count in PROCESSES.items():
            own = ['--launcher=pytorch', f'--work-dir={folder / name}', *options]
            arguments = [f'--nproc-per-node={count}', *train, *own]
            launchers[name] = start(folder / f'{name}.txt', torchrun, arguments)
        for name, launcher in launchers.items():
            log, saved = folder / f'{name}.txt', folder / name / 'last_checkpoint'
            wait_until(lambda saved=saved, job=launcher: saved.exists() or not job.is_alive())
            ranks = children(launcher.pid)
            found[name] = launcher, ranks, children(*ranks), log
            assert len(ranks) == len(found[name][2]) == PROCESSES[name], log.read_text()
        yield found
    finally:
        for launcher in launchers.values():
            launcher.kill()


@pytest.mark.parametrize(
    ('name', 'status', 'message'),
    [('rank', 1, 'ended with status'), ('ctrl-c', 130, ''), ('launcher', -signal.SIGKILL, '')],
)
def test_a_job_ends_whole(jobs, name, status, message):
    launcher, ranks, workers, log = jobs[name]
    if name == 'ctrl-c':
        os.killpg(launcher.pid, signal.SIGINT)  # as a terminal does
    else:
        os.kill(ranks[1] if name == 'rank' else launcher.pid, signal.SIGKILL)
    wait_until(lambda: not {launcher.pid, *ranks, *workers} & processes().keys(), tries=400)
    launcher.join()
    assert launcher.exitcode == status
    assert message in log.read_text() and 'Traceback' not in log.read_text()
