"""Training and testing, beside the plain network and ST-GCN++."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch
from mmengine.device import get_device

from mmaff_ext.ops import compute_dtype

from .clips import make_clips, repeated, write_annotations
from .contenders import PLAIN, STGCNPP, Case, started
from .results import OURS, Row, rates

ON_GPU = torch.cuda.is_available()
#: On a GPU, a turn is far longer than the few batches that a loader has ready when it starts.
STEPS_A_TURN = 40 if ON_GPU else 1
#: There, graphs are recorded once the norms' momenta have settled.
_WARM_UP_STEPS = 120 if ON_GPU else 2
_DISTINCT_CLIPS = 5000


def default_dtype() -> torch.dtype:
    return compute_dtype('auto', torch.ones(1, device=get_device()))


def race(
    work: str, case: Case, turns: int, contenders: Sequence[str] = (PLAIN, OURS)
) -> tuple[Row, Row]:
    """Clips a second, and peak memory."""
    steps = _WARM_UP_STEPS + turns * STEPS_A_TURN + 1
    # At batch 64 the plain network alone fills 18 GB of a CPU's memory.
    apart = not ON_GPU and case.tool == 'train' and case.batch > 16
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    memory: dict[str, list[float]] = {}
    with TemporaryDirectory() as folder:
        ann_file = Path(folder, 'clips.pkl')
        count = 3 * steps * case.batch
        clips = make_clips(min(count, _DISTINCT_CLIPS), case.joints, case.pairs)
        write_annotations(ann_file, repeated(clips, count))
        for heat in [[name] for name in contenders] if apart else [list(contenders)]:
            with ExitStack() as stack:
                running = {n: stack.enter_context(started(case, n, ann_file)) for n in heat}
                for process in running.values():
                    process.run(_WARM_UP_STEPS)
                for _ in range(turns):
                    for name, process in running.items():
                        seconds[name].append(process.run(STEPS_A_TURN))
                memory |= {name: [p.step_memory / 1e6] for name, p in running.items()}
    speed = rates(STEPS_A_TURN * case.batch, seconds)
    return Row(work, 'clips/s', speed), Row(f'{work}: peak memory', 'MB', memory)


def _training(batch: int, turns: int) -> Iterator[Row]:
    for stream, rivals in (('joint', (PLAIN, OURS, STGCNPP)), ('limb', (PLAIN, OURS))):
        work, case = f'Training, {stream}, batch {batch}', Case(stream=stream, batch=batch)
        yield from race(work, case, turns, rivals)
        if default_dtype() != torch.float32:
            yield from race(f'{work}, float32', replace(case, precision='float32'), turns)


def training(turns: int) -> Iterator[Row]:
    yield from _training(16, turns)


def large_batch(turns: int) -> Iterator[Row]:
    yield from _training(128, turns) if ON_GPU else _training(64, (turns + 1) // 3 or 1)


def gpu(turns: int) -> Iterator[Row]:
    """Shuffled, so that the number of bodies changes as in a real run."""
    if ON_GPU:
        case = Case(batch=64, workers=8, shuffle=True)
        rivals = PLAIN, OURS, 'graphs', 'Triton', 'Triton and graphs'
        yield from race('Training, joint, batch 64', case, turns, rivals)


def compiled(turns: int) -> Iterator[Row]:
    """Not shuffled, so that few sizes of batch are compiled."""
    if ON_GPU:
        case, rivals = Case(batch=64, workers=8), (PLAIN, OURS, 'compiled')
        yield race('Training, joint, batch 64, not shuffled', case, turns, rivals)[0]


def bodies(turns: int) -> Iterator[Row]:
    """Batches in which there is no empty body to share."""
    yield race('Training, two bodies in every clip', Case(pairs=1), turns)[0]
    yield race('Training, one body slot', Case(pairs=0, slots=1), turns)[0]


def shapes(turns: int) -> Iterator[Row]:
    cases = {
        '17 joints, 100 frames, batch 7': Case(joints=17, frames=100, batch=7),
        '33 joints, 32 frames, batch 7': Case(joints=33, frames=32, batch=7),
        'batch 1': Case(batch=1),
    }
    for work, case in cases.items():
        yield race(f'Training, {work}', case, turns)[0]


def memory(turns: int) -> Iterator[Row]:
    """Whether the peak settles as the number of real bodies changes."""
    case, steps = Case(batch=7, frames=32, pairs=0.5, shuffle=True), 10 * turns
    with TemporaryDirectory() as folder:
        ann_file = Path(folder, 'clips.pkl')
        write_annotations(ann_file, make_clips(8 * steps * case.batch, pairs=case.pairs))
        with started(case, OURS, ann_file) as process:
            process.run(steps)
            early = process.step_memory / 1e6
            process.run(steps)
            samples = {f'after {steps}': [early], OURS: [process.step_memory / 1e6]}
    yield Row(f'Peak memory after {2 * steps} shuffled steps', 'MB', samples)


def first_step(turns: int) -> Iterator[Row]:
    """With the CPU kernels in Numba's cache, and with an empty cache, as after installing."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        ann_file = Path(folder, 'clips.pkl')
        write_annotations(ann_file, make_clips(200))
        seconds = []
        for _ in range(2):
            with started(Case(), OURS, ann_file) as process:
                seconds.append(process.run(1))
    yield Row(
        'First training step after installing', 's', {'later runs': seconds[1:], OURS: seconds[:1]}
    )


def testing(turns: int) -> Iterator[Row]:
    yield race('Testing, batch 64', Case(tool='test', batch=64), turns, (PLAIN, OURS, STGCNPP))[0]
    if default_dtype() != torch.float32:
        case = Case(tool='test', batch=64, precision='bfloat16')
        yield race('Testing, batch 64, bf16', case, turns)[0]
