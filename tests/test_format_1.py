"""What the release of format 1 wrote still works; see ``fixtures/README.md``."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config

from mmaff_ext import InputError
from mmaff_ext.apis import (
    export_onnx,
    fuse_dumps,
    load_predictor,
    predict_files,
    prepare_folder,
    run_benchmark,
    write_report,
)
from mmaff_ext.apis.run.experiments import find_experiment
from mmaff_ext.evaluation.dumps import read_dump

from .engine.jobs import last_weights
from .helpers import ROOT

STREAMS = ('joint', 'bone', 'limb')


@pytest.fixture(autouse=True)
def _unpacked(tmp_path, monkeypatch):
    with tarfile.open(ROOT / 'tests' / 'fixtures' / 'format_1.tar.xz') as archive:
        archive.extractall(tmp_path, filter='data')
    monkeypatch.chdir(tmp_path)


def stored_results():
    return json.loads(Path('finished/results.json').read_text())


@pytest.mark.parametrize('model', ['finished', 'model.onnx', 'again.onnx'])
def test_a_work_directory_and_its_exports_predict_as_they_did(model):
    if model == 'again.onnx':
        export_onnx('finished', model)
    stored = list(map(json.loads, Path('predictions.jsonl').read_text().splitlines()))
    found = [prediction for _, prediction in predict_files(load_predictor(model), ['clips'])]
    assert [p.name for p in found] == [row['name'] for row in stored]
    assert [p.score for p in found] == pytest.approx([row['score'] for row in stored], abs=1e-5)


def test_dumps_fuse_and_the_report_is_rebuilt():
    stored = stored_results()
    fused = fuse_dumps([f'finished/{stream}.pkl' for stream in STREAMS], [0.6, 0.8, 0.6])
    assert fused['top1'] | {'distilled': 0.5} == stored['top1']
    assert '<td>distilled</td>' in write_report('finished').read_text()


@pytest.mark.parametrize('distil', [False, True])
def test_a_finished_run_is_not_trained_again(distil):
    stored, scores = stored_results(), read_dump(Path('finished/limb.pkl')).scores
    before = {path: path.read_bytes() for path in Path('finished').glob('*/*.pth')}
    assert run_benchmark('data/clips', epochs=8, work_dir='finished', distil=distil) == stored
    assert {path: path.read_bytes() for path in Path('finished').glob('*/*.pth')} == before
    np.testing.assert_allclose(read_dump(Path('finished/limb.pkl')).scores, scores, atol=1e-5)


def test_an_unfinished_run_resumes_to_the_finished_ones_scores():
    run_benchmark('data/clips', epochs=8, work_dir='unfinished')
    logs = Path('unfinished/bone').glob('*/vis_data/scalars.json')
    epochs = {
        min(json.loads(x).get('epoch', 9) for x in log.read_text().splitlines()) for log in logs
    }
    assert epochs == {1, 4}
    for stream in STREAMS:
        found, wanted = (
            read_dump(Path(run, f'{stream}.pkl')) for run in ('unfinished', 'finished')
        )
        np.testing.assert_allclose(found.scores, wanted.scores, atol=1e-2)
    torch.testing.assert_close(last_weights('unfinished/joint'), last_weights('finished/joint'))


def test_its_prepared_folder_is_prepared_again_only_to_the_same_clips():
    before = {path: path.read_bytes() for path in Path('data/clips').iterdir()}
    shutil.copytree('clips', 'feb/clips', ignore=shutil.ignore_patterns('9.npy'))
    with pytest.raises(InputError, match=r'clips\.pkl: would be lost'):
        prepare_folder('feb/clips')
    assert {path: path.read_bytes() for path in before} == before
    settings = Config.fromfile('data/clips/limb.py').to_dict()
    prepare_folder('clips')
    assert Config.fromfile('data/clips/limb.py').to_dict() == settings
    assert [path.name for path in before if path.read_bytes() != before[path]] == ['prepared.py']


def test_its_prepared_folder_takes_another_recipe():
    strong = Config.fromfile('data/clips/limb.py').to_dict()
    paper = find_experiment('data/clips', 'paper')
    assert (paper.name, paper.configs['limb'].optim_wrapper.optimizer.type) == (
        'clips_paper',
        'SGD',
    )
    assert Config.fromfile('data/clips/limb.py').to_dict() == strong


def test_its_student_is_known_to_have_learnt_from_other_weights():
    options = dict(epochs=8, work_dir='finished', cfg_options={'fusion_weight': 2})
    run_benchmark('data/clips', **options)
    with pytest.raises(InputError, match=r"learnt from the fusion weights \{'joint': 0\.6"):
        run_benchmark('data/clips', distil=True, **options)


def test_a_stream_that_learnt_other_labels_is_found():
    """That release let the data change between streams, and recorded only the first."""
    checkpoint = torch.load('finished/bone/epoch_8.pth', weights_only=True)
    checkpoint['meta']['mmaff_run']['clips'] = 'other'
    torch.save(checkpoint, 'finished/bone/epoch_8.pth')
    with pytest.raises(InputError, match=r'bone/epoch_8\.pth: .*other clips or labels'):
        run_benchmark('data/clips', epochs=8, work_dir='finished')
    with pytest.raises(InputError, match='bone: its run has not finished'):
        load_predictor('finished')
