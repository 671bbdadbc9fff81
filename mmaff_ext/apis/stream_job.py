"""Training and testing one stream of a benchmark, in one process or several."""

import gc
import io
from contextlib import redirect_stdout
from pathlib import Path

from mmaction.registry import RUNNERS
from mmengine.config import Config

from ..engine import last_checkpoint
from ..engine.launch import torchrun
from ..files import write_text


def train_and_test(config: str, launcher: str = 'none') -> None:
    """This process's part of the job. The log goes to the work folder only."""
    cfg = Config.fromfile(config)
    cfg.launcher = launcher
    with redirect_stdout(io.StringIO()):  # MMEngine's logger keeps this stream, so it stays open
        runner = RUNNERS.build(cfg)
        runner.train()
        runner.test()


def run_stream(cfg: Config, nproc: int) -> None:
    """Go on from the last checkpoint in ``cfg.work_dir``, if there is one."""
    folder = Path(cfg.work_dir)
    cfg.resume = last_checkpoint(folder) is not None
    cfg.load_from = None if cfg.resume else cfg.load_from
    config = folder / f'{folder.name}.py'
    write_text(config, cfg.pretty_text)
    if nproc == 1:
        train_and_test(str(config))
        gc.collect()  # a Runner refers to itself, and holds the data
        return
    torchrun([f'--nproc-per-node={nproc}', '-m', 'mmaff_ext.cli.rank', str(config.resolve())])
