"""Kill ``mmaff run`` at random moments, and compare its end with a run that was never stopped.

    python -m benchmarks.kill_soak [--kills 30] [--nproc 1] [--seed 0]

The network is tiny and the clips synthetic. A third of the kills come at any moment, start-up
included; a third within an epoch or two of a new checkpoint; a third while one is being written.
A run that comes to its end is compared, and another is begun.
"""

import json
import os
import pickle
import random
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from mmaff_ext.checkpoints import last_checkpoint, read_checkpoint

STREAMS = ('joint', 'bone', 'limb')
EPOCHS = 5
OPTIONS = {
    'model.backbone.widths': '[8,16]',
    'model.cls_head.in_channels': 16,
    'model.cls_head.dropout': 0.1,
    'val_dataloader.num_workers': 0,
    'test_dataloader.num_workers': 0,
}


def write_clips(path: Path) -> None:
    rng = np.random.default_rng(0)
    clips = [
        dict(frame_dir=f'c{i}', label=i % 3, keypoint=rng.normal(size=(1 + i % 2, 90, 25, 3)))
        for i in range(31)
    ]
    names = [clip['frame_dir'] for clip in clips]
    split = {'xsub_train': names[:24], 'xsub_val': names[24:]}
    path.write_bytes(pickle.dumps({'split': split, 'annotations': clips}))


def start(folder: Path, nproc: int, workers: int) -> subprocess.Popen:
    options = {**OPTIONS, 'train_dataloader.num_workers': workers}
    command = [
        *(sys.executable, '-m', 'mmaff_ext', 'run', 'ntu60_xsub', '--batch-size=4'),
        *(f'--ann-file={folder.parent / "clips.pkl"}', f'--work-dir={folder}'),
        *(f'--epochs={EPOCHS}', f'--nproc={nproc}'),
        *('--cfg-options', *(f'{key}={value}' for key, value in options.items())),
    ]
    with (folder.parent / 'output.txt').open('w') as log:
        return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)


def finish(job: subprocess.Popen, folder: Path, status: int) -> None:
    if job.wait() != status:
        sys.exit(f'status {job.returncode}:\n{(folder.parent / "output.txt").read_text()}')


def saved_epochs(folder: Path) -> int:
    """Over all streams. Every checkpoint there must be readable."""
    for path in folder.glob('*/epoch_*.pth'):
        read_checkpoint(path)
    lasts = filter(None, (last_checkpoint(folder / stream) for stream in STREAMS))
    return sum(read_checkpoint(last).contents['meta']['epoch'] for last in lasts)


def wait_for_new(job: subprocess.Popen, files: Callable[[], set[Path]]) -> None:
    before = files()
    while job.poll() is None and files() <= before:
        time.sleep(0.0002)


def kill_once(folder: Path, nproc: int, moment: int, rng: random.Random) -> bool:
    """Start the command and kill it. False if it came to its end first."""
    job = start(folder, nproc, workers=rng.randrange(3))
    if moment == 0:
        time.sleep(rng.uniform(0, 10))
    elif moment == 1:
        wait_for_new(job, lambda: set(folder.glob('*/epoch_*.pth')))
        time.sleep(rng.uniform(0, 2))
    else:
        wait_for_new(job, lambda: set(folder.glob('*/.partial-*.pth')))
    if job.poll() is None:  # the command alone, or with its loader workers
        rng.choice((os.kill, os.killpg))(job.pid, signal.SIGKILL)
    if job.wait() == 0:
        return False
    finish(job, folder, -signal.SIGKILL)
    time.sleep(1)  # for processes that outlive it by a moment
    return True


def compare(whole: Path, killed: Path) -> None:
    for stream in STREAMS:
        a, b = (read_checkpoint(f / stream / f'epoch_{EPOCHS}.pth') for f in (whole, killed))
        torch.testing.assert_close(a.weights, b.weights, rtol=0, atol=0)
    if (whole / 'results.json').read_bytes() != (killed / 'results.json').read_bytes():
        sys.exit('the results differ')
    if len(list(killed.glob('*/*.pth'))) > 4 * len(STREAMS) or any(killed.rglob('.partial-*')):
        sys.exit('files were left behind')


def soak(root: Path, kills: int, nproc: int, rng: random.Random) -> dict[str, int]:
    write_clips(root / 'clips.pkl')
    whole = root / 'whole'
    finish(start(whole, nproc, workers=0), whole, 0)
    made = in_write = runs = 0
    while made < kills:
        killed, done = root / f'killed{runs}', 0
        while made < kills and kill_once(killed, nproc, made % 3, rng):
            in_write += made % 3 == 2 and any(killed.glob('*/.partial-*.pth'))
            made, before, done = made + 1, done, saved_epochs(killed)
            print(f'kill {made}: {done} of {3 * EPOCHS} epochs are saved', file=sys.stderr)
            if done < before:
                sys.exit('a saved epoch was lost')
        finish(start(killed, nproc, workers=1), killed, 0)
        compare(whole, killed)
        runs += 1
    return {'kills': made, 'inside_a_checkpoint_write': in_write, 'runs_ended_identically': runs}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--kills', type=int, default=30)
    parser.add_argument('--nproc', type=int, default=1)
    parser.add_argument('--seed', type=int, default=0)
    args = parser.parse_args()
    with TemporaryDirectory() as root:
        print(json.dumps(soak(Path(root), args.kills, args.nproc, random.Random(args.seed))))


if __name__ == '__main__':
    main()
