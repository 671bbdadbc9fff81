"""MMAction2's ``confusion_matrix.py``, given scores that are read or computed safely.

Left alone it tests with a plain ``Runner``, which accepts weights that do not fit and ignores
``ann_file``; it runs code from a dump; and it counts NaN scores as class 0.
"""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from matplotlib import colormaps, rc_context
from matplotlib.backend_bases import FigureCanvasBase
from mmaction.registry import RUNNERS
from mmengine.config import Config

from ..errors import InputError, check_choice
from ..evaluation import accuracies
from ..evaluation.dumps import Dump, read_dump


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
    if args.out and Path(args.out).exists() and Path(args.out).samefile(args.ckpt_or_result):
        raise InputError(f'{args.out}: holds the scores, which would be lost; choose another --out')
    if args.show_path:
        endings = [f'.{kind}' for kind in FigureCanvasBase.get_supported_filetypes()]
        check_choice('the ending of --show-path', Path(args.show_path).suffix.lower(), endings)
    if args.cmap not in colormaps:
        raise InputError(f"--cmap is {args.cmap!r}, which is not one of Matplotlib's colour maps")


def run_confusion_matrix(main: Any, args: Namespace) -> None:
    _check_outputs(args)
    cfg = Config.fromfile(args.config)
    cfg.merge_from_dict(args.cfg_options or {})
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
    samples = [
        dict(pred_score=torch.tensor(scores), gt_label=torch.tensor([label]))
        for scores, label in zip(dump.scores, dump.labels, strict=True)
    ]
    args.ckpt_or_result, args.label_file = 'samples', 'names'
    given = dict(
        parse_args=lambda: args,
        load=lambda _: samples,
        list_from_file=lambda _: names,
        DATASETS=None,  # or it loads the annotation file, to look for names
    )
    style: Any = {
        'text.parse_math': False,  # or a name with dollar signs is taken for a formula
        'font.size': min(10, 500 / classes),
        'savefig.bbox': 'tight',
        'savefig.dpi': 200,
    }
    with patch.dict(main.__globals__, given), rc_context(style):
        main()
