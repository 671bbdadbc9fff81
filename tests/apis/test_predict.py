import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from scipy.special import softmax

from benchmarks.plain import PlainMMAFF
from mmaff_ext import InputError
from mmaff_ext.apis import import_weights, load_predictor
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import read_clip

from ..helpers import build_runner
from .conftest import NAMES

WEIGHTS = {'joint': 0.6, 'bone': 0.8, 'limb': 0.6}


def dumped(path):
    return {row['frame_dir']: row['pred_score'].numpy() for row in pickle.loads(path.read_bytes())}


def predictions(capsys, *arguments):
    main(['predict', *map(str, arguments), '--json'])
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture
def clip(clips, model):
    return read_clip(clips / 'S001C001P003R001A005.skeleton', model.layout)


@pytest.mark.parametrize('kind', ['work directory', 'export', 'stream folder', 'checkpoint'])
def test_files_get_the_scores_of_the_test_loop(capsys, clips, work_dir, export, kind):
    path, weights = {
        'work directory': (work_dir, WEIGHTS),
        'export': (export, WEIGHTS),
        'stream folder': (work_dir / 'bone', {'bone': 1}),
        'checkpoint': (work_dir / 'limb' / 'epoch_8.pth', {'limb': 1}),
    }[kind]
    dumps = [dumped(work_dir / f'{stream}.pkl') for stream in weights]
    lines = predictions(capsys, path, clips, '--top-k', 99)
    assert [line['file'] for line in lines] == sorted(map(str, clips.iterdir()))
    by_file = {line['file']: line for line in lines}
    for name in dumps[0]:
        logits = np.average([dump[name] for dump in dumps], axis=0, weights=[*weights.values()])
        wanted, line = softmax(logits), by_file[str(clips / f'{name}.skeleton')]
        assert (line['label'], line['name']) == (wanted.argmax(), NAMES[wanted.argmax()])
        assert line['score'] == pytest.approx(wanted.max(), abs=1e-4)
        scores = [row['score'] for row in line['top']]
        assert scores == sorted(scores, reverse=True)
        assert scores == pytest.approx(wanted[[row['label'] for row in line['top']]], abs=1e-4)
    assert len({line['label'] for line in lines}) > 3


def test_bad_files_are_reported_and_the_rest_go_on(capsys, tmp_path, clips, work_dir, clip):
    good = sorted(clips.iterdir())[0]
    (tmp_path / 'cut.skeleton').write_bytes(good.read_bytes()[:5000])
    (tmp_path / 'empty').mkdir()
    (tmp_path / 'empty' / 'labels.csv').write_text('file,label')
    np.save(tmp_path / 'joints.npy', clip[:, :, :17])
    np.save(tmp_path / 'good\x1b[2J.npy', clip)
    bad = [tmp_path / name for name in ('cut.skeleton', 'absent.npy', 'empty', 'joints.npy')]
    with pytest.raises(SystemExit, match='1'):
        main(['predict', *map(str, [work_dir, good, *bad, tmp_path / 'good\x1b[2J.npy'])])
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 2 and out.startswith(f'{good}: ') and 'good\\x1b[2J' in out
    assert 'holds no clip files' in err
    assert all(str(path) in line for path, line in zip(bad, err.splitlines(), strict=True))


def test_arrays_of_any_kind_are_taken_and_left_alone(model, clip):
    wanted = model.predict(clip)
    frozen = clip.astype(float)
    frozen.flags.writeable = False
    padded = np.pad(clip, ((0, 0), (3, 9), (0, 0), (0, 0)))
    for same in (frozen, clip.tolist(), torch.tensor(clip), np.asfortranarray(clip), padded):
        before = np.array(np.asarray(same))
        assert model.predict(same).probabilities == pytest.approx(wanted.probabilities, abs=1e-5)
        assert np.array_equal(np.asarray(same), before)
    assert model.predict(clip[0]) == model.predict(clip[:1])
    assert model.probabilities([]).shape == (0, 6)


@pytest.mark.parametrize(
    ('values', 'message'),
    [
        (np.ones((1, 9, 17, 3)), '17.*25'),
        (np.zeros((9, 25, 3)), 'no body'),
        (np.full((9, 25, 3), np.inf), 'infinite'),
        ([[1], [1, 2]], 'numbers'),
    ],
)
def test_bad_arrays_are_refused(model, values, message):
    with pytest.raises(InputError, match=message):
        model.predict(values)


def test_upstreams_inference_agrees_and_can_be_called_twice(work_dir, clip):
    checkpoint = work_dir / 'limb' / 'epoch_8.pth'
    recognizer = init_recognizer(work_dir / 'limb' / 'limb.py', str(checkpoint), device='cpu')
    sample, wanted = {'keypoint': clip}, load_predictor(checkpoint).predict(clip).probabilities
    for _ in range(2):
        logits = inference_recognizer(recognizer, sample).pred_score.numpy()
        assert softmax(logits) == pytest.approx(wanted, abs=1e-5)


def test_an_imported_model_names_ntus_classes(tmp_path, capsys, clips):
    theirs = PlainMMAFF(torch.rand(3, 25, 25) / 25, num_classes=60, widths=(64,))
    theirs.fc.bias.data[0] = 1000
    torch.save(theirs.state_dict(), tmp_path / 'a.pt')
    import_weights(tmp_path / 'a.pt', tmp_path / 'imported')
    (line,) = predictions(capsys, tmp_path / 'imported', min(clips.iterdir()))
    assert line.keys() == {'file', 'label', 'name', 'score'} and line['name'] == 'drink water'


def test_upstreams_backbone_and_pipeline_with_several_views(tmp_path, ann_file):
    options = {
        'ann_file': ann_file,
        'train_dataloader.dataset.times': 1,
        'train_dataloader.dataset.dataset.pipeline.2.clip_len': 8,
        'test_dataloader.dataset.pipeline.2.clip_len': 8,
        'test_dataloader.dataset.pipeline.2.num_clips': 3,
        'test_evaluator': [dict(type='DumpResults', out_file_path=str(tmp_path / 'scores.pkl'))],
        **{f'{part}_dataloader.num_workers': 0 for part in ('train', 'test')},
        **dict.fromkeys(['val_cfg', 'val_dataloader', 'val_evaluator']),
    }
    runner = build_runner(tmp_path, 'examples/stgcnpp_taffneck_ntu60_xsub_joint', {}, **options)
    runner.train()
    runner.test()
    wanted = [row['pred_score'] for row in pickle.loads((tmp_path / 'scores.pkl').read_bytes())]
    with open(ann_file, 'rb') as file:
        tested = [clip['keypoint'] for clip in pickle.load(file)['annotations'][10:]]
    found = load_predictor(tmp_path).probabilities(tested)
    assert np.log(found) == pytest.approx(np.log(np.stack(wanted)), abs=1e-2)


def test_a_moved_run_works_and_an_unfinished_one_is_refused(tmp_path, work_dir, model, clip):
    moved = shutil.copytree(work_dir, tmp_path / 'moved')
    assert load_predictor(moved).predict(clip) == model.predict(clip)
    (moved / 'results.json').write_text('{"weights": {"../joint": 1}}')
    with pytest.raises(InputError, match=r'results\.json: is damaged'):
        load_predictor(moved)
    (moved / 'results.json').unlink()
    with pytest.raises(InputError, match='has not finished'):
        load_predictor(moved)
    with pytest.raises(InputError, match='holds no checkpoint'):
        load_predictor(tmp_path)
    with pytest.raises(InputError, match="device 'abacus'"):
        load_predictor(work_dir, 'abacus')
