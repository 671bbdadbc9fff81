"""MMAction2's confusion matrix, of scores that are read or computed safely.

Its script tests with a plain ``Runner``, which accepts weights that do not fit and ignores
``ann_file``; it runs code from a dump; and it counts NaN scores as class 0.
"""

import pickle
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.backend_bases import FigureCanvasBase
from mmaction.evaluation import ConfusionMatrix
from mmaction.registry import RUNNERS
from mmengine.config import Config

from ..engine.overrides import merge_options
from ..errors import InputError, check_choice
from ..evaluation import accuracies
from ..evaluation.dumps import Dump, read_dump
from ..outputs import Output


def _test(cfg: Config, checkpoint: str) -> Dump:
    with TemporaryDirectory() as folder:
        dump = Path(folder, 'scores.pkl')
        cfg.work_dir, cfg.load_from, cfg.resume = folder, checkpoint, False
        cfg.test_evaluator = [dict(type='DumpResults', out_file_path=str(dump))]
        RUNNERS.build(cfg).test()
        return read_dump(dump)


def _class_names(cfg: Config, label_file: str | None, classes: int) -> list[str]:
    if label_file is None:
        names = cfg.get('class_names') or []
        return names if len(names) == classes else list(map(str, range(classes)))
    names = Path(label_file).read_text(encoding='utf-8-sig', errors='replace').strip().splitlines()
    if len(names) != classes:
        raise InputError(f'{label_file}: has {len(names)} names for {classes} classes')
    return names


def _check_outputs(args: Namespace) -> None:
    if not (args.out or args.show or args.show_path):
        raise InputError('nothing would be shown: give --out, --show-path or --show')
    if args.out and Path(args.out).suffix not in ('.pkl', '.pickle'):
        raise InputError(f"{args.out}: the matrix's name must end in .pkl")
    if args.show_path:
        endings = [f'.{kind}' for kind in FigureCanvasBase.get_supported_filetypes()]
        check_choice('the ending of --show-path', Path(args.show_path).suffix.lower(), endings)
    if args.cmap not in colormaps:
        raise InputError(f"--cmap is {args.cmap!r}, which is not one of Matplotlib's colour maps")


def run_confusion_matrix(args: Namespace) -> None:
    _check_outputs(args)
    cfg = Config.fromfile(args.config)
    merge_options(cfg, args.cfg_options)
    source = args.ckpt_or_result
    dump = _test(cfg, source) if source.endswith('.pth') else read_dump(Path(source))
    if dump.labels is None:
        raise InputError(f'{source}: has no labels')
    try:
        accuracies(dump.scores, dump.labels)
    except InputError as error:
        raise InputError(f'{source}: {error}') from error
    classes = dump.scores.shape[1]
    if len(args.target_classes) == 1 or not set(args.target_classes) <= set(range(classes)):
        raise InputError(f'--target-classes takes two or more labels from 0 to {classes - 1}')
    names = _class_names(cfg, args.label_file, classes)
    labels = args.target_classes or list(range(classes))
    matrix = ConfusionMatrix.calculate(dump.scores, dump.labels)[labels][:, labels]
    if args.out:
        with Output(Path(args.out), 'confusion_matrix', [source]).replacing() as partial:
            partial.write_bytes(pickle.dumps(matrix))
    if not (args.show or args.show_path):
        return
    style: Any = {
        'text.parse_math': False,  # or a name with dollar signs is taken for a formula
        'font.size': min(10, 500 / classes),
        'savefig.bbox': 'tight',
        'savefig.dpi': 200,
    }
    with rc_context(style):
        shown = [names[label] for label in labels]
        figure = ConfusionMatrix.plot(matrix, args.include_values, args.cmap, shown, show=args.show)
        if args.show_path:
            picture = Output(
                Path(args.show_path), 'confusion_matrix', [source], None, '--show-path'
            )
            with picture.replacing() as partial:
                figure.savefig(partial)
            print(f'wrote {args.show_path}')
