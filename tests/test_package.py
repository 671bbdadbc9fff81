"""The package's parts import only those below them."""

import ast
from importlib.util import resolve_name

from .helpers import ROOT

ORDER = ['cli', 'apis', 'visualization', 'evaluation', 'engine', 'checkpoints', 'models', 'ops']
ORDER += ['datasets', 'skeleton', 'compat']


def imported_parts(path):
    package = '.'.join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name('.' * node.level + (node.module or ''), package)
            names = [f'{module}.{name.name}'.split('.') for name in node.names]
            yield from (name[1] for name in names if name[0] == 'mmaff_ext')


def test_imports_point_down():
    upward = [
        (str(path), other)
        for place, part in enumerate(ORDER)
        for path in (ROOT / 'mmaff_ext' / part).rglob('*.py')
        for other in imported_parts(path)
        if other in ORDER[:place]
    ]
    assert not upward
    assert 'apis' in set(imported_parts(ROOT / 'mmaff_ext/cli/commands/run.py'))
