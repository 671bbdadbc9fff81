import sys

import pytest

from mmaff_ext.cli.main import _COMMANDS

from ..helpers import run


@pytest.mark.parametrize('command', ['', *_COMMANDS])
def test_help_does_not_wait_for_torch(tmp_path, command):
    result = run('mmaff', *command.split(), '--help', cwd=tmp_path, PYTHONPROFILEIMPORTTIME='1')
    imported = {line.rpartition('|')[2].strip() for line in result.stderr.splitlines()}
    assert 'argparse' in imported and not imported & {'torch', 'mmengine'}
    assert result.stdout.startswith(f'usage: mmaff {command}')


def test_another_program_that_is_asked_for_help_gets_the_components(tmp_path):
    script = 'import mmaff_ext, mmaction.registry as r; print(r.MODELS.module_dict["MMAFF"])'
    assert 'MMAFF' in run(sys.executable, '-c', script, '--help', cwd=tmp_path).stdout
