import json
import shutil
import sys

from .helpers import ROOT, run


def test_the_demo_from_a_wheel_outside_the_checkout(tmp_path):
    source, site = tmp_path / 'source', tmp_path / 'site'
    for folder in ('mmaff_ext', 'configs'):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns('__pycache__')
        )
    for file in ('setup.py', 'pyproject.toml', 'README.md', 'LICENSE'):
        shutil.copy(ROOT / file, source)
    offline = ['--no-deps', '--no-index', '--no-build-isolation']
    run(sys.executable, '-m', 'pip', 'install', *offline, '--target', site, source, cwd=tmp_path)

    def configs(folder):
        return {path.relative_to(folder) for path in folder.glob('configs/**/*.py')}

    assert configs(site / 'mmaff_ext') == configs(ROOT)
    shutil.rmtree(source)
    env = dict(cwd=tmp_path, PYTHONPATH=str(site))
    where = 'import mmaff_ext; print(mmaff_ext.config_path("mmaff_ntu60_xsub_limb"))'
    assert run(sys.executable, '-c', where, **env).stdout.startswith(str(site))
    assert 'synthetic' in run(site / 'bin' / 'mmaff', 'demo', **env).stdout
    results = json.loads((tmp_path / 'work_dirs' / 'demo' / 'results.json').read_text())
    assert results['top1']['fused'] > 0.8
