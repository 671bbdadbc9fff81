import json
import shutil

import numpy as np
import pytest
import torch
from mmengine.dataset import Compose

from mmaff_ext import InputError
from mmaff_ext.apis import export_onnx, load_predictor, run_benchmark, write_report
from mmaff_ext.apis.run.distillation import check_teachers, student_config
from mmaff_ext.apis.run.experiments import find_experiment
from mmaff_ext.datasets import read_clip, set_input
from mmaff_ext.engine import TeacherHook
from mmaff_ext.evaluation.dumps import read_dump
from mmaff_ext.models import collate_clips

from .conftest import QUICK


def test_the_targets_are_the_fused_predictions(clips, work_dir, model):
    *steps, pack = model.cards[0].pipeline
    steps.insert(2, dict(type='KeepJoints'))
    pipeline = Compose([*steps, {**pack, 'meta_keys': ['joints']}])
    raw = [read_clip(path, model.layout, 2) for path in sorted(clips.glob('*.skeleton'))[:6]]
    assert set(map(len, raw)) == {1, 2}
    batch = collate_clips([pipeline(dict(keypoint=clip, label=0)) for clip in raw])
    paths = [str(work_dir / stream / 'epoch_8.pth') for stream in ('joint', 'bone', 'limb')]
    hook, runner = TeacherHook(paths, [0.6, 0.8, 0.6]), type('Runner', (), {})()
    runner.model = torch.nn.Linear(1, 1)
    hook.before_train(runner)
    hook.before_train_iter(runner, 0, batch)
    targets = np.stack([sample.gt_label for sample in batch['data_samples']])
    np.testing.assert_allclose(targets, model.classify(raw), atol=1e-5)


def test_a_finished_run_gains_one_network_that_predicts_and_exports(tmp_path, clips, work_dir):
    folder = shutil.copytree(work_dir, tmp_path / 'run')
    before = json.loads((folder / 'results.json').read_text())
    stamp = (folder / 'limb.pkl').stat().st_mtime_ns
    options = dict(ann_file=clips.with_suffix('.pkl'), work_dir=folder, cfg_options=QUICK)
    results = run_benchmark('ntu60_xsub', epochs=8, distil=True, **options)
    assert (folder / 'limb.pkl').stat().st_mtime_ns == stamp
    top1 = results['top1']['distilled']
    assert results['top1'] == before['top1'] | {'distilled': top1} and top1 > 0.4
    assert '<td>distilled</td>' in write_report(folder).read_text()

    for stream in before['weights']:
        shutil.rmtree(folder / stream)
    export_onnx(folder / 'distilled', tmp_path / 'one.onnx')
    dump = read_dump(folder / 'distilled.pkl')
    for path in (folder / 'distilled', tmp_path / 'one.onnx'):
        student = load_predictor(path)
        assert [card.stream for card in student.cards] == ['all']
        raw = [read_clip(clips / f'{name}.skeleton', student.layout, 2) for name in dump.names]
        expected = torch.from_numpy(dump.scores).softmax(1)
        np.testing.assert_allclose(student.classify(raw), expected, atol=1e-3)


def test_unfit_streams_are_refused_before_training():
    configs = find_experiment('utd_mhad').configs
    configs['limb'].test_dataloader.dataset.pipeline.insert(-1, dict(type='Smooth'))
    with pytest.raises(InputError, match=r'limb stream cannot be distilled.*Smooth'):
        check_teachers(configs)
    set_input(configs['bone'], frames=20)
    with pytest.raises(InputError, match='the same steps'):
        student_config(configs)
