"""What surviving kills and checking losses adds to a training step and to a checkpoint.

    python -m benchmarks.safety_cost

The paper's network trains at its batch of 64 for a few steps. The added parts are far below the
noise between steps, so each is timed on its own, on that run's model and batch.
"""

import json
import pickle
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.runner import Runner

from mmaff_ext import config_path
from mmaff_ext.engine.hooks.checkpoint import SafeCheckpointHook
from mmaff_ext.engine.hooks.loss import LateLossHook
from mmaff_ext.engine.seeding import SeedHook, seed_generators

#: NTU-60 X-Sub's 40,091 training clips make an epoch of 626 steps.
CLIPS, BATCH = 40_091, 64


def milliseconds(work: Callable[[], object], repeats: int, calls: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - start) * 1000 / calls)
    return median(times)


def trained_runner(folder: Path) -> Runner:
    keypoint = np.random.default_rng(0).normal(size=(1, 80, 25, 3)).astype(np.float32)
    clips = [dict(frame_dir=f'c{i}', label=i % 60, keypoint=keypoint) for i in range(CLIPS)]
    split = {'xsub_train': [clip['frame_dir'] for clip in clips]}
    (folder / 'clips.pkl').write_bytes(pickle.dumps({'split': split, 'annotations': clips}))
    cfg = Config.fromfile(config_path('mmaff_ntu60_xsub_joint'))
    cfg.update(ann_file=str(folder / 'clips.pkl'), work_dir=str(folder), log_level='ERROR')
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None, param_scheduler=None)
    cfg.train_dataloader.update(batch_size=BATCH, num_workers=0)
    cfg.train_cfg.max_epochs = 0  # everything is built, and the steps are left to the caller
    runner = RUNNERS.build(cfg)
    runner.train()
    return runner


def measure(runner: Runner) -> dict[str, float]:
    hooks: dict[type, Any] = {type(hook): hook for hook in runner.hooks}
    loader = runner.train_dataloader
    batch = next(iter(loader))
    step = partial(runner.model.train().train_step, batch, runner.optim_wrapper)
    outputs = step()

    def per_step() -> None:
        seed_generators(0, 1, 0, 0, 0)  # as for each batch in the loader
        hooks[SeedHook].before_train_iter(runner)
        hooks[LateLossHook].after_train_iter(runner, 0, batch, outputs)

    ours = partial(hooks[SafeCheckpointHook]._save_checkpoint, runner)
    plain = partial(Runner.save_checkpoint, runner, runner.work_dir, 'plain.pth')
    found = {
        'step_ms': milliseconds(step, 3),
        'hooks_ms_a_step': milliseconds(per_step, 5, calls=100),
        'sampler_ms_a_step': milliseconds(lambda: list(loader.sampler), 5) / len(loader),
        'checkpoint_ms': milliseconds(ours, 5),
        'plain_checkpoint_ms': milliseconds(plain, 5),
    }
    added = found['hooks_ms_a_step'] + found['sampler_ms_a_step']
    added += max(found['checkpoint_ms'] - found['plain_checkpoint_ms'], 0) / len(loader)
    return found | {'added_ms_a_step': added, 'percent': 100 * added / found['step_ms']}


def main() -> None:
    with TemporaryDirectory() as folder:
        found = measure(trained_runner(Path(folder)))
    print(json.dumps({key: round(value, 3) for key, value in found.items()}))


if __name__ == '__main__':
    main()
