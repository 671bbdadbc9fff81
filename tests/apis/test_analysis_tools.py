import pickle
import re
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import confusion_matrix
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain import PlainMMAFF
from mmaff_ext import config_path
from mmaff_ext.apis import count_complexity, load_predictor
from mmaff_ext.cli.main import main

from ..helpers import ROOT, MakesFile, load_config, run, write_dump
from .conftest import NAMES


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', ['mmaff'])
    return lambda *arguments: main(list(map(str, arguments)))


@pytest.mark.parametrize('source', ['bone.pkl', 'bone/epoch_8.pth'])
def test_the_confusion_matrix_is_scikit_learns(tmp_path, tool, work_dir, source):
    outputs = ['--out', 'matrix.pkl', '--show-path', 'matrix.svg']
    tool('confusion_matrix', work_dir / 'bone' / 'bone.py', work_dir / source, *outputs)
    rows = pickle.loads((work_dir / 'bone.pkl').read_bytes())
    pairs = [(int(row['gt_label']), int(row['pred_score'].argmax())) for row in rows]
    found = pickle.loads((tmp_path / 'matrix.pkl').read_bytes())
    assert np.array_equal(found, confusion_matrix(*zip(*pairs, strict=True)))
    assert NAMES[3] in (tmp_path / 'matrix.svg').read_text(encoding='utf-8')


def test_the_confusion_matrix_refuses_other_weights_nan_and_code(tmp_path, tool, work_dir):
    (tmp_path / 'code.pkl').write_bytes(pickle.dumps(MakesFile(tmp_path / 'marker')))
    write_dump(tmp_path / 'nan.pkl', [[np.nan, 0]], [0])
    other = work_dir / 'joint' / 'epoch_8.pth'
    for source, cause in ((other, 'do not fit'), ('nan.pkl', 'NaN'), ('code.pkl', 'run code')):
        with pytest.raises(SystemExit, match=cause):
            tool('confusion_matrix', work_dir / 'bone' / 'bone.py', source, '--out', 'matrix.pkl')
    assert not (tmp_path / 'marker').exists() and not (tmp_path / 'matrix.pkl').exists()


def test_the_confusion_matrix_refuses_outputs_that_cannot_be_right(tmp_path, tool):
    dump = write_dump(tmp_path / 'scores.pkl', [[1, 0], [0, 1]], [0, 1])
    before = dump.read_bytes()
    for options, cause in (
        (['--out', 'scores.pkl'], 'would be lost'),
        (['--show-path', 'matrix.txt'], 'ending'),
        (['--show-path', 'matrix.png', '--cmap', 'blues'], 'colour maps'),
    ):
        with pytest.raises(SystemExit, match=cause):
            tool('confusion_matrix', config_path('mmaff_ntu60_xsub_joint'), dump, *options)
    assert dump.read_bytes() == before


def test_a_published_model_is_smaller_and_predicts_the_same(tmp_path, tool, work_dir):
    checkpoint = work_dir / 'limb' / 'epoch_8.pth'
    script = ROOT / 'tools' / 'publish_model.py'
    said = run(sys.executable, script, checkpoint, 'limb.pth', cwd=tmp_path).stdout
    (published,) = tmp_path.iterdir()
    assert published.name in said and published.stat().st_size < checkpoint.stat().st_size
    clip = np.random.rand(30, 25, 3)
    assert load_predictor(published).predict(clip) == load_predictor(checkpoint).predict(clip)
    with pytest.raises(SystemExit, match='would be lost'):
        tool('publish_model', published, published)


def test_flops_and_parameters_are_the_plain_networks(tool, capsys):
    plain = PlainMMAFF(torch.ones(3, 25, 25)).eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        plain(torch.ones(1, 2, 64, 25, 3))
    # phi and psi act on the mean over frames here, and on every frame there.
    counts = counter.get_flop_counts()
    saved = sum(sum(counts[key].values()) for key in counts if re.search(r'\.conv[12]$', key))
    counted = count_complexity(load_config())
    assert counted.multiply_adds == pytest.approx((counter.get_total_flops() - saved) / 2, rel=0.03)
    assert counted.parameters == sum(parameter.numel() for parameter in plain.parameters())
    tool('get_flops', config_path('mmaff_ntu60_xsub_limb'))
    assert 'Input shape: (1, 2, 64, 22, 6)' in capsys.readouterr().out
    with pytest.raises(SystemExit, match='has no model'):
        tool('get_flops', config_path('_base_/ntu60_classes.py'))
