"""A run's results are those of the checkpoints in its folder, on the data that it recorded."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import fuse_dumps, load_predictor, run_benchmark, write_report
from mmaff_ext.cli.main import main
from mmaff_ext.engine import ProgressBarHook

from ..engine.jobs import last_weights
from ..helpers import TINY, build_runner, write_annotations

STREAMS = ('joint', 'bone', 'limb')


def run(folder, distil=False, **options):
    """The data is beside the work directory."""
    files = dict(ann_file=folder.with_name('clips.pkl'), work_dir=folder)
    options = {**TINY, 'model.cls_head.num_classes': 3, **options}
    return run_benchmark('ntu120_xsub', epochs=2, distil=distil, cfg_options=options, **files)


@pytest.fixture(scope='module')
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp('finished') / 'run'
    write_annotations(folder.with_name('clips.pkl'))
    run(folder, distil=True)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished.parent, tmp_path / 'copy') / 'run'


def results_of(folder):
    return json.loads((folder / 'results.json').read_text())


def relabel(clips):
    clips[0]['label'] = 2


def move_a_joint(clips):
    clips[0]['keypoint'][0, 0, 0] += 1


def test_data_that_is_replaced_during_the_first_stream(tmp_path, ann_file, finished, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            ProgressBarHook,
            'before_train_epoch',
            lambda *_: write_annotations(Path(ann_file), edit=relabel),
        )
        with pytest.raises(InputError, match=r'clips\.pkl: has changed since this run began'):
            run(tmp_path / 'run')
    assert not list(tmp_path.glob('run/bone/*.pth'))
    with pytest.raises(InputError, match='differs in ann_file'):
        run(tmp_path / 'run')
    write_annotations(Path(ann_file))
    assert run(tmp_path / 'run', distil=True) == results_of(finished)


@pytest.mark.parametrize('edit', [relabel, move_a_joint])
def test_a_stream_from_a_run_on_other_data(tmp_path, folder, edit):
    write_annotations(tmp_path / 'clips.pkl', edit=edit)
    run(tmp_path / 'other')
    for name in ('bone', 'bone.pkl'):
        (folder / name).rename(tmp_path / name)
        (tmp_path / 'other' / name).rename(folder / name)
    with pytest.raises(InputError, match=r'bone/epoch_2\.pth: .*other clips or labels'):
        run(folder)


def test_scores_of_another_checkpoint_are_made_again(folder):
    expected = (folder / 'bone.pkl').read_bytes()
    shutil.copy(folder / 'limb.pkl', folder / 'bone.pkl')
    run(folder)
    found, wanted = (
        [row['pred_score'] for row in pickle.loads(data)]
        for data in ((folder / 'bone.pkl').read_bytes(), expected)
    )
    torch.testing.assert_close(found, wanted)


def test_another_fusion_weight_only_fuses_again(folder):
    stamps = {path: path.stat().st_mtime_ns for path in folder.glob('**/*.p*')}
    results = run(folder, fusion_weight=2, **{'test_dataloader.batch_size': 3})
    assert results == results_of(folder) and results['weights'] == dict.fromkeys(STREAMS, 2)
    expected = fuse_dumps([folder / f'{stream}.pkl' for stream in STREAMS])
    assert results['top1']['fused'] == expected['top1']['fused']
    assert load_predictor(folder).weights == [2, 2, 2]
    with pytest.raises(
        InputError, match=r'distilled: learnt from the fusion weights .*0\.6, .*0\.8'
    ):
        run(folder, fusion_weight=2, distil=True)
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps


def test_a_deleted_stream_is_trained_again(folder, finished, capsys):
    shutil.rmtree(folder / 'bone')
    assert run(folder) == results_of(finished)
    assert 'bone holds no checkpoint any more, so it is trained again' in capsys.readouterr().err
    torch.testing.assert_close(last_weights(folder / 'bone'), last_weights(finished / 'bone'))
    assert len(load_predictor(folder).cards) == 3


def test_a_deleted_student_leaves_the_results(folder, capsys):
    shutil.rmtree(folder / 'distilled')
    assert 'distilled' not in run(folder)['top1']
    assert 'leave out the distilled network' in capsys.readouterr().err


@pytest.mark.parametrize('names', [['epoch_2.pth'], ['epoch_2.pth', 'last_checkpoint']])
def test_an_earlier_checkpoint_never_stands_in_for_the_last(folder, finished, names, capsys):
    for name in names:
        (folder / 'limb' / name).unlink()
    for model in (folder, folder / 'limb'):
        with pytest.raises(InputError, match=r'epoch_2\.pth: the last .* missing.*epoch_1\.pth'):
            load_predictor(model)
    assert run(folder) == results_of(finished)
    assert ('epoch_2.pth is missing; going on from' in capsys.readouterr().err) == (len(names) == 1)
    torch.testing.assert_close(last_weights(folder / 'limb'), last_weights(finished / 'limb'))


def test_the_tested_epoch_must_be_saved(tmp_path, ann_file):
    with pytest.raises(InputError, match='must save the last epoch'):
        run(tmp_path / 'run', **{'default_hooks.checkpoint.save_last': False})


def test_a_repeated_name_is_refused_before_training(tmp_path):
    ann_file = write_annotations(
        tmp_path / 'clips.pkl', edit=lambda c: c[12].update(frame_dir='c3')
    )
    message = r"clips\.pkl: 2 clips have the frame_dir 'c3'"
    with pytest.raises(InputError, match=message):
        run(tmp_path / 'run')
    with pytest.raises(InputError, match=message):
        build_runner(tmp_path / 'tested', ann_file=ann_file).test()
    assert not list(tmp_path.rglob('*.pth'))


def test_a_clip_in_two_splits_or_a_bad_test_split_is_refused_before_training(tmp_path, ann_file):
    data = pickle.loads(Path(ann_file).read_bytes())
    data['split']['leaky'] = ['c3', 'c12']
    Path(ann_file).write_bytes(pickle.dumps(data))
    for split, message in (('leaky', "'leaky' share 1 clip.*c3"), ('absent', 'has no split')):
        with pytest.raises(InputError, match=message):
            run(tmp_path / 'run', **{'test_dataloader.dataset.split': split})
    assert not list(tmp_path.rglob('*.pth'))


def test_files_that_are_not_the_tested_ones_are_refused(folder, monkeypatch):
    monkeypatch.setattr('sys.argv', ['mmaff'])
    command = ['test', folder / 'bone/bone.py', folder / 'bone/epoch_1.pth', '--dump']
    with pytest.raises(SystemExit, match='holds the scores of `mmaff run`'):
        main([*map(str, command), str(folder / 'bone.pkl')])
    shutil.copy(folder / 'limb.pkl', folder / 'bone.pkl')
    with pytest.raises(InputError, match=r'bone\.pkl: is not what the run wrote'):
        write_report(folder)
    shutil.copy(folder / 'joint/epoch_1.pth', folder / 'joint/epoch_2.pth')
    with pytest.raises(InputError, match='is not the checkpoint that the run tested'):
        load_predictor(folder)


def test_a_finished_run_is_fused_again_in_any_number_of_processes(folder):
    files = dict(ann_file=folder.with_name('clips.pkl'), work_dir=folder)
    options = dict(epochs=2, nproc=2, cfg_options={**TINY, 'model.cls_head.num_classes': 3})
    assert run_benchmark('ntu120_xsub', **options, **files) == results_of(folder)
    shutil.rmtree(folder / 'bone')
    with pytest.raises(InputError, match='differs in nproc'):
        run_benchmark('ntu120_xsub', **options, **files)


def test_checkpoints_stay_in_the_work_directory(tmp_path, ann_file):
    with pytest.raises(InputError, match='out_dir would be shared'):
        run(tmp_path / 'run', **{'default_hooks.checkpoint.out_dir': str(tmp_path)})


def test_a_repeated_name_is_refused_with_upstreams_data_set_too(tmp_path):
    ann_file = write_annotations(tmp_path / 'a.pkl', edit=lambda c: c[12].update(frame_dir='c3'))
    stock = {'ann_file': ann_file, 'train_dataloader.dataset.type': 'PoseDataset'}
    with pytest.raises(InputError, match="2 clips have the frame_dir 'c3'"):
        build_runner(tmp_path, **stock).train()


def test_training_alone_needs_no_test_split(tmp_path, ann_file):
    alone = dict.fromkeys(('val_cfg', 'val_dataloader', 'val_evaluator'))
    build_runner(
        tmp_path, ann_file=ann_file, **alone, **{'test_dataloader.dataset.split': 'x'}
    ).train()
    assert (tmp_path / 'epoch_1.pth').exists()
