"""Training and testing one stream of a benchmark, in one process or several."""

import gc
import io
from contextlib import redirect_stdout
from pathlib import Path

from mmaction.registry import RUNNERS
from mmengine.config import Config

from ..card import innermost_dataset
from ..engine import last_checkpoint
from ..engine.launch import torchrun
from ..engine.runner import apply_ann_file
from ..files import write_text


def train_and_test(config: str, launcher: str = 'none') -> None:
    """This process's part of the job. The log goes to the work folder only."""
    cfg = Config.fromfile(config)
    cfg.launcher = launcher
    with redirect_stdout(io.StringIO()):  # MMEngine's logger keeps this stream, so it stays open
        runner = RUNNERS.build(cfg)
        runner.train()
        runner.test()


def place_stream(cfg: Config, folder: Path, name: str) -> Path:
    """Make a config train in ``folder/name``, and return the file that its test scores go to."""
    dump = folder / f'{name}.pkl'
    apply_ann_file(cfg)
    cfg.work_dir = str(folder / name)
    cfg.custom_hooks = [*cfg.get('custom_hooks', []), dict(type='ProgressBarHook', name=name)]
    cfg.test_evaluator = [*cfg.test_evaluator, dict(type='DumpResults', out_file_path=str(dump))]
    return dump


def run_stream(cfg: Config, nproc: int) -> None:
    """Go on from the last checkpoint in ``cfg.work_dir``, unless the test scores are there."""
    if Path(cfg.test_evaluator[-1].out_file_path).exists():
        return
    # inference_recognizer reads this copy, which an override of the loader's misses.
    cfg.test_pipeline = innermost_dataset(cfg.test_dataloader)['pipeline']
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
