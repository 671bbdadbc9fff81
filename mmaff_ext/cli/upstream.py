"""Running MMAction2's own scripts, with this package's workarounds in place."""

import runpy
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..registry import import_modules
from .arguments import add_imports
from .exits import clean_exit

#: Where MMAction2's wheel, and an editable install of it, keep its scripts.
TOOLS = Path(import_module('mmaction').__path__[0]) / '.mim' / 'tools'


def _check_config_name(args: Namespace) -> None:
    if Path(args.config).suffix not in ('.py', '.json', '.yaml', '.yml'):
        raise InputError(f'{args.config}: is not a config file, which comes first')


def _check_dump(dump: Path) -> None:
    from ..evaluation.dumps import read_samples

    if dump.suffix not in ('.pkl', '.pickle'):
        raise InputError(f"{dump}: a dump's name must end in .pkl")
    if (
        dump.exists()
        and (dump.with_name('settings.json')).exists()
        and dump.with_suffix('').is_dir()
    ):
        raise InputError(f'{dump}: holds the scores of `mmaff run`; choose another --dump')
    try:
        if dump.exists():
            read_samples(dump)
    except InputError as error:
        raise InputError(f'{dump}: would be lost, and is no dump; choose another --dump') from error


def _train_or_test(main: Any, args: Namespace) -> None:
    """They only assert that the file names are right, and take any key in ``--cfg-options``."""
    from mmengine.config import Config

    from ..engine.overrides import merge_options

    _check_config_name(args)
    if getattr(args, 'dump', None):
        _check_dump(Path(args.dump))
    if getattr(args, 'show', False) or getattr(args, 'show_dir', None):
        raise InputError('--show and --show-dir draw videos; for skeletons, use `mmaff show`')
    if args.cfg_options:
        reserved = {'load_from': 'name the checkpoint after the config'}
        cfg = Config.fromfile(args.config)
        if getattr(args, 'amp', False):
            cfg.optim_wrapper.type = 'AmpOptimWrapper'
        if getattr(args, 'auto_scale_lr', False):
            cfg.merge_from_dict({'auto_scale_lr.enable': True})
        merge_options(cfg, args.cfg_options, reserved if 'checkpoint' in args else None)
    main()


def _confusion_matrix(_: Any, args: Namespace) -> None:
    from .confusion import run_confusion_matrix

    _check_config_name(args)
    run_confusion_matrix(args)


def _publish_model(main: Any, args: Namespace) -> None:
    """It writes over ``out_file`` before it renames that, and does not say the new name."""
    from ..checkpoints import read_checkpoint

    read_checkpoint(args.in_file)
    out = Path(args.out_file)
    if out.exists():
        raise InputError(f'{out}: exists, and would be lost')
    out.parent.mkdir(parents=True, exist_ok=True)
    main()
    stem = out.name.removesuffix('.pth')
    written = [path for path in out.parent.iterdir() if path.name.startswith(f'{stem}_')]
    print(f'wrote {max(written, key=lambda path: path.stat().st_mtime)}')


#: Each script's folder, and what runs its ``main``.
_SCRIPTS: dict[str, tuple[str, Callable[[Any, Namespace], None]]] = {
    'train.py': ('', _train_or_test),
    'test.py': ('', _train_or_test),
    'confusion_matrix.py': ('analysis_tools', _confusion_matrix),
    'publish_model.py': ('deployment', _publish_model),
}


def run_tool(script: str, arguments: Sequence[str]) -> None:
    """Run one of upstream's scripts, with its own arguments and ``--import``."""
    folder, run = _SCRIPTS[script]
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    add_imports(parser)
    own, sys.argv[1:] = parser.parse_known_args(arguments)
    tool = runpy.run_path(str(TOOLS / folder / script))
    with clean_exit():
        import_modules(own.imports)
        run(tool['main'], tool['parse_args']())
