"""The time and peak memory of ``mmaff prepare`` on as many generated clips as NTU-120 has.

The clips have 10 to 30 frames, a quarter of NTU's, so that it needs 4 GB of disk. Memory is the sum
over the command's processes, with shared pages counted once, so it runs on Linux only.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmaff_ext.datasets.ntu import ClipName

from .clips import make_clips, skeleton_text

_FRAMES = range(10, 31)
_DISTINCT = 420


def _keypoints() -> list[np.ndarray]:
    lengths = cycle(_FRAMES)
    return [clip['keypoint'][:, : next(lengths)] for clip in make_clips(_DISTINCT)]


def write_skeletons(folder: Path, count: int) -> list[str]:
    """The files are hard links to a few hundred, each of which is read like any other."""
    texts = [skeleton_text(keypoint) for keypoint in _keypoints()]
    names = product(range(1, 999), range(1, 4), range(1, 107), (1, 2), range(1, 121))
    paths = [folder / f'{ClipName(*name)}.skeleton' for name in islice(names, count)]
    for i, path in enumerate(paths):
        if i < len(texts):
            path.write_text(texts[i])
        else:
            os.link(paths[i % len(texts)], path)
    return ['ntu120', str(folder)]


def write_npz(folder: Path, count: int) -> list[str]:
    """CTR-GCN's layout, padded to the longest clip and with a lone performer repeated."""
    rows = np.zeros((_DISTINCT, _FRAMES[-1], 2, 25, 3), np.float32)
    for row, keypoint in zip(rows, _keypoints(), strict=True):
        row[: keypoint.shape[1]] = keypoint.swapaxes(0, 1)
    path = folder / 'NTU120_CSub.npz'
    with zipfile.ZipFile(path, 'w') as archive:
        for part, clips in (('train', count - count // 2), ('test', count // 2)):
            with archive.open(f'x_{part}.npy', 'w', force_zip64=True) as file:
                header = dict(descr='<f4', fortran_order=False, shape=(clips, _FRAMES[-1], 150))
                np.lib.format.write_array_header_1_0(file, header)
                file.writelines(row.tobytes() for row in islice(cycle(rows), clips))
            with archive.open(f'y_{part}.npy', 'w') as file:
                np.save(file, np.eye(120)[np.arange(clips) % 120])
    return ['ctrgcn-npz', str(path)]


def _memory(pid: int | str) -> int:
    """The proportional set size of a process and its descendants, in bytes."""
    total = 0
    with suppress(OSError, IndexError):  # it has just ended
        total = int(Path(f'/proc/{pid}/smaps_rollup').read_text().split('Pss:')[1].split()[0]) << 10
        for children in Path(f'/proc/{pid}/task').glob('*/children'):
            total += sum(map(_memory, children.read_text().split()))
    return total


def _core_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(write: Callable[[Path, int], list[str]], count: int) -> tuple[float, float, float]:
    """The command's core-seconds, peak memory and output, in MB."""
    with TemporaryDirectory() as folder:
        out = Path(folder, 'out.pkl')
        command = ['-m', 'mmaff_ext', 'prepare', *write(Path(folder), count), '--out', str(out)]
        before, peak = _core_seconds(), 0
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _memory(process.pid))
                time.sleep(0.25)
        if process.returncode:
            sys.exit(process.returncode)
        return _core_seconds() - before, peak / 1e6, out.stat().st_size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks.prepare_scale', description=__doc__)
    parser.add_argument('--clips', type=int, nargs='+', default=[1000, 28_500, 114_000])
    counts = parser.parse_args().clips
    print('| Source | Clips | Core-seconds | Peak memory, MB | Output, MB |')
    print('| --- | --- | --- | --- | --- |')
    for (name, write), count in product(
        [('.skeleton', write_skeletons), ('.npz', write_npz)], counts
    ):
        seconds, peak, size = measure(write, count)
        print(f'| {name} | {count:,} | {seconds:.1f} | {peak:.0f} | {size:.0f} |', flush=True)


if __name__ == '__main__':
    main()
