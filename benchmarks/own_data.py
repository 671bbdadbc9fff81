"""Time ``mmaff run`` with its defaults, from start to finish, beside another checkout's.

Each checkout prepares the source for itself, untimed, and starts with no compiled kernels.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from .contenders import ROOT
from .results import OURS, Row, table_lines

#: Version 0.1.0 needs this function of Python 3.13.
_MMAFF = (
    'import importlib.util, pkgutil, runpy; pkgutil.find_loader = importlib.util.find_spec; '
    "runpy.run_module('mmaff_ext', run_name='__main__')"
)


def measure(checkout: Path, source: list[str]) -> tuple[float, float]:
    """The seconds and the fused top-1 of a run on ``source``, or of the demo if it is empty."""
    with TemporaryDirectory() as folder:
        env = {**os.environ, 'PYTHONPATH': str(checkout), 'NUMBA_CACHE_DIR': folder}

        def mmaff(*arguments: str) -> None:
            command = [sys.executable, '-c', _MMAFF, *arguments]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f'{checkout}: {done.stderr[-2000:]}')

        if source:
            mmaff('prepare', 'folder', *source, '--out', 'data')
        start = time.perf_counter()
        mmaff(*(['run', 'data'] if source else ['demo']), '--work-dir', 'run')
        seconds = time.perf_counter() - start
        results = json.loads(Path(folder, 'run', 'results.json').read_text())
    return seconds, 100 * results['top1']['fused']


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks.own_data', description=__doc__)
    parser.add_argument('baseline', type=Path, help='the other checkout')
    parser.add_argument('source', nargs='?', type=Path, help='a folder of clips; default: the demo')
    parser.add_argument('--layout')
    args = parser.parse_args()
    source = [str(args.source.resolve())] if args.source else []
    source += ['--layout', args.layout] if args.layout else []
    checkouts = {'baseline': args.baseline.resolve(), OURS: ROOT}
    found = {name: measure(checkout, source) for name, checkout in checkouts.items()}
    work = args.source.name if args.source else 'demo'
    rows = (
        Row(work, unit, {name: [figures[i]] for name, figures in found.items()})
        for i, unit in enumerate(('s', '% top-1'))
    )
    print(*table_lines(rows), sep='\n')


if __name__ == '__main__':
    main()
