"""Training a run's streams at once, each on its share of the CPU.

A small batch keeps one thread busy, but not several: two give about 1.5 times the speed of one.
"""

import io
import os
import signal
import sys
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, redirect_stderr, suppress
from functools import partial
from multiprocessing import current_process, get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from traceback import format_exc
from typing import Any, cast

import torch
from mmengine.config import Config

from ...datasets.settings import dataset_configs, pipeline_steps
from ...engine.failures import end_with_parent
from ...engine.hooks.progress import ProgressBarHook
from ...errors import InputError
from ...models.backbone import PAPER_WIDTHS
from ...progress import Progress
from ...skeleton import get_layout

#: Generous estimates: a process before its first step, and each value that a block outputs.
_PROCESS_BYTES, _VALUE_BYTES = 1 << 30, 120


def machine_memory() -> int:
    """In bytes, within the limits that a container, Slurm or systemd has set."""
    sizes = [os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES')]
    for line in Path('/proc/self/cgroup').read_text().splitlines():
        _, controller, group = line.split(':', 2)
        name = 'memory.limit_in_bytes' if controller else 'memory.max'
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                sizes.append(int(Path(f'/sys/fs/cgroup/{controller}{folder}', name).read_text()))
    return min(sizes)


def _memory_needed(cfg: Config) -> float:
    """Unknown, and so infinite, for another backbone or another way to sample frames."""
    backbone, resizes = cfg.model.backbone, pipeline_steps(cfg, 'CropResizeFrames')
    if backbone.type != 'MMAFF' or not resizes:
        return float('inf')
    widths = backbone.get('widths', PAPER_WIDTHS)
    frames = max(step.get('num_frames', 64) * step.get('num_clips', 1) for step in resizes)
    joints = len(get_layout(backbone.get('layout', 'ntu25'))) * backbone.get('num_person', 2)
    # A test holds one block's values at a time.
    clips = max(cfg.train_dataloader.batch_size * len(widths), cfg.test_dataloader.batch_size)
    data = sum(map(os.path.getsize, {dataset['ann_file'] for dataset in dataset_configs(cfg)}))
    values = clips * frames * joints * max(widths[0], max(widths) // 4)
    return _PROCESS_BYTES + 2 * data + _VALUE_BYTES * values


def threads_each(configs: Collection[Config], nproc: int) -> int | None:
    """None if the streams are to be trained in turn.

    Weights depend on the number of threads, so this goes by nothing that changes when a run is
    resumed, such as the streams that are finished or the memory that is free.
    """
    threads = torch.get_num_threads()
    # After a backward pass on a machine with a GPU, autograd does not survive a fork.
    if sys.platform != 'linux' or torch.cuda.device_count() or current_process().daemon:
        return None
    allowed = all(c.get('side_by_side', True) and c.get('device') in (None, 'cpu') for c in configs)
    if nproc > 1 or min(threads, len(configs)) < 2 or not allowed:
        return None
    fits = sum(map(_memory_needed, configs)) < 0.6 * machine_memory()
    return max(threads // len(configs), 1) if fits else None


class _Relay(io.TextIOBase):
    """A child's standard error and progress, which the parent shows."""

    def __init__(self, line: Connection) -> None:
        self.line, self.text = line, ''

    def write(self, text: str) -> int:
        *lines, self.text = (self.text + text).split('\n')
        for line in lines:
            self.line.send(('say', line))
        return len(text)

    def start(self, _: str, total: int, done: int) -> '_Relay':
        self.line.send(('extend', total, done))
        return self

    def advance(self) -> None:
        self.line.send(('advance',))

    def close(self) -> None:
        """The parent's bar goes on."""


def _naming(error: InputError | OSError, stream: str) -> Exception:
    return InputError(f'{stream}: {error}') if isinstance(error, InputError) else error


def _child(job: Callable[[], None], threads: int, line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    end_with_parent()
    os.environ['CUDA_VISIBLE_DEVICES'] = ''  # the parent has looked for a GPU, and a fork cannot
    relay = _Relay(line)
    ProgressBarHook.start = cast(Any, relay.start)
    # OpenMP's threads did not survive the fork. A new thread gets new ones.
    with ThreadPoolExecutor(1, initializer=partial(torch.set_num_threads, threads)) as worker:
        try:
            with redirect_stderr(cast(Any, relay)):
                worker.submit(job).result()
        except (InputError, OSError) as error:
            line.send(_naming(error, current_process().name))
        except Exception:  # it may not survive pickling
            line.send(RuntimeError(format_exc()))


def _failure(process: Any) -> Exception | None:
    process.join()
    if not process.exitcode:
        return None
    return ChildProcessError(
        f'training {process.name} ended with status {process.exitcode}. If memory ran out, train '
        'the streams in turn, with --cfg-options side_by_side=False'
    )


def run_side_by_side(jobs: Mapping[str, Callable[[], None]], threads: int) -> None:
    """Each job runs in a fork of this process. The first error ends them all, and is raised."""
    fork, running = get_context('fork'), {}
    try:
        for name, job in jobs.items():
            ours, theirs = fork.Pipe(duplex=False)
            with theirs:
                process = fork.Process(target=_child, args=(job, threads, theirs), name=name)
                process.start()
            running[ours] = process
        with closing(Progress(f'training {", ".join(jobs)}', 0)) as progress:
            while running:
                for line in cast(list[Connection], wait(list(running))):
                    try:
                        message = line.recv()
                    except EOFError:
                        message = _failure(running.pop(line))
                    if isinstance(message, Exception):
                        raise message
                    if message:
                        getattr(progress, message[0])(*message[1:])
    finally:
        for process in running.values():
            process.kill()  # a run may be killed at any moment
            process.join()
