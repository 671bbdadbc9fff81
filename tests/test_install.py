"""The ways to install: a wheel, pip with every dependency, and the Makefile."""

import json
import os
import shutil
import sys

import pytest

from .helpers import ROOT, run

#: The newest Python, which has no ONNX Runtime. Its test downloads gigabytes, so CI alone sets it.
NEWEST_PYTHON = os.environ.get('MMAFF_PIP_PYTHON')


@pytest.fixture
def source(tmp_path):
    """A copy of the files that a build needs."""
    source = tmp_path / 'source'
    for folder in ('mmaff_ext', 'configs', 'requirements', 'tools'):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns('__pycache__')
        )
    for file in (
        'setup.py',
        'pyproject.toml',
        'README.md',
        'LICENSE',
        'Makefile',
        'model-index.yml',
    ):
        shutil.copy(ROOT / file, source)
    return source


def test_a_wheel_has_the_configs_and_the_report(tmp_path, source):
    site, offline = tmp_path / 'site', ['--no-deps', '--no-index', '--no-build-isolation']
    pip = [sys.executable, '-m', 'pip', 'install', '-qq', '--ignore-requires-python']
    run(*pip, *offline, '--target', site, source, cwd=tmp_path)

    def files(folder, pattern):
        return {path.relative_to(folder) for path in folder.glob(pattern)}

    assert files(site / 'mmaff_ext' / '.mim', 'configs/**/*.py') == files(ROOT, 'configs/**/*.py')
    assert files(site, 'mmaff_ext/*/*.jinja') == files(ROOT, 'mmaff_ext/*/*.jinja') != set()
    assert files(site, '*/.mim/tools/train.py') and files(site, '*/.mim/model-index.yml')
    shutil.rmtree(source)
    where = 'import mmaff_ext; print(mmaff_ext.config_path("mmaff_ntu60_xsub_limb"))'
    found = run(sys.executable, '-c', where, cwd=tmp_path, PYTHONPATH=str(site))
    assert found.stdout.startswith(str(site))


@pytest.mark.skipif(not NEWEST_PYTHON, reason='set MMAFF_PIP_PYTHON=python3.15 to run it')
def test_pip_from_a_git_url_on_the_newest_python_runs_all_but_onnx(tmp_path, source, monkeypatch):
    author = ['-c', 'user.name=test', '-c', 'user.email=test@localhost']
    for command in (['init'], ['add', '.'], [*author, 'commit', '-m', 'Source']):
        run('git', *command, cwd=source)
    venv = tmp_path / 'venv'
    run(NEWEST_PYTHON, '-m', 'venv', venv, cwd=tmp_path)
    try:
        monkeypatch.delenv('PYTHONDONTWRITEBYTECODE', raising=False)  # compile only what is used
        run(
            venv / 'bin' / 'pip',
            'install',
            '-qq',
            '--no-compile',
            f'git+{source.as_uri()}',
            cwd=tmp_path,
        )
        shutil.rmtree(source)

        def mmaff(command, ok=True):
            return run(venv / 'bin' / 'mmaff', *command.split(), cwd=tmp_path, ok=ok)

        demo, clip = 'work_dirs/demo', 'work_dirs/demo/synthetic/S001C001P003R001A002.skeleton'
        assert 'synthetic' in mmaff('demo').stdout
        assert json.loads((tmp_path / demo / 'results.json').read_text())['top1']['fused'] > 0.8
        assert json.loads(mmaff(f'predict {demo} {clip} --json').stdout)['name'] == 'kick'
        assert '"kick"' in mmaff(f'stream {demo} {clip}').stdout
        assert 'wrote a.gif' in mmaff(f'show {clip} --out a.gif').stdout
        assert 'acc/top1' in mmaff(f'test {demo}/limb/limb.py {demo}/limb/epoch_14.pth').stdout
        for command in (f'export {demo} --out a.onnx', f'predict a.onnx {clip}'):
            message = mmaff(command, ok=False).stderr
            assert 'pip install onnx' in message and 'use Python 3.14' in message
    finally:
        shutil.rmtree(venv)  # pytest would keep its gigabytes


@pytest.mark.parametrize('same', [True, False])
def test_make_rebuilds_only_an_environment_of_another_python(source, same):
    version = '{}.{}'.format(*sys.version_info) if same else '3.99'
    (source / '.python-version').write_text(f'{version}\n')
    run(sys.executable, '-m', 'venv', '--without-pip', '.venv', cwd=source)
    (source / '.venv' / '.ready').touch()
    plan = run('make', '--dry-run', 'demo', cwd=source, MAKEFLAGS='').stdout
    assert (f'venv --clear --no-project --python {version} .venv' in plan) != same
    assert ('requirements/pinned.txt' in plan) != same and 'mmaff demo' in plan
