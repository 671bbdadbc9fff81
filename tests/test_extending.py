"""The examples of docs/extending.md, as they stand there, through the real commands."""

import json
import re
import shlex
import sys

import numpy as np
import pytest

from .helpers import ROOT, run

#: Appended to the page's config, so that it trains in seconds.
QUICK = """
_base_.model.backbone.update(widths=[12, 12], precision='bfloat16')
_base_.model.cls_head.in_channels = 12
_base_.train_cfg.update(max_epochs=6, val_interval=6)
_base_.param_scheduler[0].end = 1
_base_.train_dataloader.num_workers = _base_.val_dataloader.num_workers = 0
_base_.test_dataloader.num_workers = 0
"""
#: Runs a line of the page's commands after another, without importing torch for each.
SHELL = """
import runpy, shlex, sys
from mmaff_ext.cli.main import main
for line in sys.argv[1:]:
    main(shlex.split(line)[1:]) if line.startswith('mmaff') else runpy.run_path(line)
"""


def make_clip(rng, side):
    clip = np.random.default_rng(0).uniform(400, 600, (17, 3)) + rng.normal(size=(20, 17, 3))
    clip[:, 7:11, 0] += side * np.linspace(0, 300, 20)[:, None]
    clip[..., 2] = 0.9
    return clip.astype('<f4')


@pytest.fixture(scope='module')
def page(tmp_path_factory):
    """The folder in which the page has been followed up to its baselines, and what was printed."""
    folder, rng = tmp_path_factory.mktemp('extending'), np.random.default_rng(0)
    for name, side in (('left', -1), ('right', 1)):
        (folder / 'gestures' / name).mkdir(parents=True)
        for i in range(6):
            np.save(folder / 'gestures' / name / f'{i}.npy', make_clip(rng, side))
            make_clip(rng, side).tofile(folder / 'gestures' / name / f'own_{i}.pose')
    make_clip(rng, 1).tofile(folder / 'new.pose')
    text = (ROOT / 'docs' / 'extending.md').read_text(encoding='utf-8')
    first, *commands, baseline = ''.join(re.findall('```bash\n(.*?)```', text, re.S)).splitlines()
    run(*shlex.split(first), cwd=folder)
    for name, code in re.findall('```python\n# (.*?)\n(.*?)```', text, re.S):
        with (folder / name).open('a') as file:
            file.write(code)
    with (folder / 'data/gestures/joint.py').open('a') as file:
        file.write(QUICK)
    done = run(sys.executable, '-c', SHELL, *commands, 'grad_cam.py', cwd=folder)
    return folder, done.stdout, baseline


def test_every_command_takes_the_users_parts(page):
    folder, printed, _ = page
    results = json.loads((folder / 'work_dirs/gestures/results.json').read_text())
    assert results['weights'] == {'joint': 0.6, 'bone': 0.8, 'limb': 0.6, 'from_start': 0.5}
    assert 'wrote 24 clips' in printed and printed.count('new.pose: right') == 2
    assert '"name": "right"' in printed and 'torch.Size([1, 17, 32])' in printed
    saved = (folder / 'work_dirs/gestures/from_start/from_start.py').read_text()
    assert all(name in saved for name in ('FrameGate', 'MeanBranch', 'DropJoints', 'my_parts'))


def test_without_the_import_a_checkpoint_says_so_and_an_export_needs_none(page):
    folder, clip = page[0], 'gestures/left/0.npy'
    refused = run('mmaff', 'predict', 'work_dirs/gestures', clip, cwd=folder, ok=False).stderr
    assert re.search(r"joint/epoch_6.pth: .*'\w+' is not registered.*--import MODULE", refused)
    assert ': left' in run('mmaff', 'predict', 'model.onnx', clip, cwd=folder).stdout


def test_a_baseline_in_two_processes_learns_the_users_stream(page):
    folder, _, baseline = page
    for stream in ('bone', 'limb'):
        (folder / f'data/gestures/{stream}.py').unlink()
    small = ['model.backbone.num_stages=2', 'model.backbone.base_channels=12']
    run(*shlex.split(baseline), '--nproc=2', '--cfg-options', *small, cwd=folder)
    work_dir = folder / 'work_dirs/gestures_stgcnpp'
    assert list(json.loads((work_dir / 'results.json').read_text())['weights']) == [
        'joint',
        'from_start',
    ]
    saved = (work_dir / 'from_start/from_start.py').read_text()
    assert "tcn_type='mstcn'" in saved and 'TAFFNeck' not in saved
