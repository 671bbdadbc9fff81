import json
import pickle
from pathlib import Path

import mmaction
import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.runner import Runner
from scipy.special import softmax
from sklearn.metrics import recall_score, top_k_accuracy_score

from mmaff_ext import InputError
from mmaff_ext.cli.main import main
from mmaff_ext.evaluation import accuracies, fuse_dumps
from mmaff_ext.evaluation.dumps import read_dump

from ..helpers import MakesFile, write_dump

RNG = np.random.default_rng(0)
LABELS = RNG.integers(7, size=200)  # of ten classes, so three are absent
A, B = RNG.normal(size=(2, 200, 10)) + np.eye(10)[LABELS]
NAMES = [f'c{i}' for i in range(200)]


def sklearn_figures(scores):
    top = {f'top{k}': top_k_accuracy_score(LABELS, scores, k=k, labels=range(10)) for k in (1, 5)}
    mean1 = recall_score(LABELS, scores.argmax(axis=1), labels=range(7), average='macro')
    return pytest.approx(top | {'mean1': mean1})


def test_accuracies_agree_with_scikit_learn():
    assert accuracies(A, LABELS) == sklearn_figures(A)


@pytest.mark.parametrize('form', [lambda x: x, lambda x: softmax(x, axis=1)], ids=['logit', 'prob'])
def test_fusion_matches_clips_by_name(tmp_path, form):
    order = RNG.permutation(200)
    a = write_dump(tmp_path / 'a.pkl', A, LABELS)
    b = write_dump(tmp_path / 'b.pkl', form(B)[order], LABELS[order], [NAMES[i] for i in order])
    results = fuse_dumps([a, b], [0.3, 0.9])
    for name, scores in dict(a=A, b=B, fused=0.3 * A + 0.9 * B).items():
        assert {m: results[m][name] for m in ('top1', 'top5', 'mean1')} == sklearn_figures(scores)


def test_dumps_of_one_name_stay_apart(tmp_path):
    for folder in ('joint', 'bone'):
        (tmp_path / folder).mkdir()
    paths = [write_dump(tmp_path / f / 'scores.pkl', A, LABELS) for f in ('joint', 'bone')]
    assert list(fuse_dumps(paths)['top1']) == ['joint', 'bone', 'fused']


@pytest.mark.parametrize(
    ('other', 'message'),
    [
        ((B[1:], LABELS[1:], NAMES[1:]), 'hold different clips: 1 are in only one, such as c0'),
        ((B, LABELS + 1, NAMES), 'give clip c0 different labels'),
        ((B[:, :8], LABELS, NAMES), 'have 10 and 8 classes'),
        ((B * np.nan, LABELS, NAMES), '200 of 200 clips have NaN'),
        ((B, LABELS, ['c1', *NAMES[1:]]), 'has clip c1 2 times'),
    ],
)
def test_dumps_that_do_not_belong_together(tmp_path, other, message):
    paths = write_dump(tmp_path / 'a.pkl', A, LABELS), write_dump(tmp_path / 'b.pkl', *other)
    with pytest.raises(InputError, match=f'b.pkl:? {message}'):
        fuse_dumps(paths)


@pytest.mark.parametrize('weights', [[1], [0, 0], [1, -1], [1, float('nan')]])
def test_bad_weights(tmp_path, weights):
    paths = [write_dump(tmp_path / name, A, LABELS) for name in ('a.pkl', 'b.pkl')]
    with pytest.raises(InputError, match='weights'):
        fuse_dumps(paths, weights)


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (pickle.dumps([dict(pred_score=1.0, gt_label=0)]), 'each clip must have'),
        (pickle.dumps({'split': {}}), 'holds no scores'),
        (pickle.dumps(list(range(99)))[:50], 'cannot be read'),
    ],
)
def test_files_that_are_not_dumps(tmp_path, content, message):
    (tmp_path / 'a.pkl').write_bytes(content)
    with pytest.raises(InputError, match=f'a.pkl: {message}'):
        fuse_dumps([tmp_path / 'a.pkl'])


@pytest.mark.parametrize('protocol', [2, 4, 5])
@pytest.mark.parametrize('dtype', [torch.float16, torch.float32, torch.float64])
def test_tensors_are_read_as_torch_wrote_them(tmp_path, protocol, dtype):
    batch = torch.randn(6, 4).to(dtype).T[1:, ::2]  # views, with offsets and strides
    samples = [
        dict(frame_dir=f'c{i}', pred_score=row, gt_label=torch.arange(3)[i : i + 1])
        for i, row in enumerate(batch)
    ]
    (tmp_path / 'a.pkl').write_bytes(pickle.dumps(samples, protocol))
    dump = read_dump(tmp_path / 'a.pkl')
    assert (dump.scores.tolist(), dump.labels.tolist()) == (batch.tolist(), [0, 1, 2])


def test_a_dump_runs_no_code(tmp_path):
    (tmp_path / 'a.pkl').write_bytes(pickle.dumps([MakesFile(tmp_path / 'marker')]))
    with pytest.raises(InputError, match='could run code'):
        fuse_dumps([tmp_path / 'a.pkl'])
    assert not (tmp_path / 'marker').exists()


def figures(results, name='fused'):
    return {metric: results[metric][name] for metric in ('top1', 'top5', 'mean1')}


def write_ctrgcn_scores(path, scores, protocol=4):
    """As CTR-GCN's main.py: a dict of each clip's name and its logits."""
    rows = {f'test_{i}': row for i, row in enumerate(scores.astype(np.float32))}
    path.write_bytes(pickle.dumps(rows, protocol))
    return path


@pytest.mark.parametrize('protocol', [2, 4, 5])
def test_ctrgcn_scores_take_their_labels_from_a_dump_or_a_file(tmp_path, capsys, protocol):
    a = write_ctrgcn_scores(tmp_path / 'a.pkl', A, protocol)
    b = write_ctrgcn_scores(tmp_path / 'b.pkl', B, protocol)
    ours = write_dump(tmp_path / 'c.pkl', softmax(B, 1), LABELS, [f'test_{i}' for i in range(200)])
    assert figures(fuse_dumps([a, ours])) == sklearn_figures(A + B)
    with pytest.raises(InputError, match=r'a\.pkl: has no labels.*--labels'):
        fuse_dumps([a, b])

    np.savez(tmp_path / 'NTU.npz', y_test=np.eye(10)[LABELS])
    text = tmp_path / 'labels.txt'
    text.write_text('\r\n'.join(map(str, LABELS)), encoding='utf-8-sig')
    for labels in (tmp_path / 'NTU.npz', text):
        main(['fuse', str(a), str(b), '--labels', str(labels), '--json'])
        assert figures(json.loads(capsys.readouterr().out)) == sklearn_figures(A + B)
    for labels, message in ((LABELS + 1, 'different labels'), (LABELS[1:], '199 labels for 200')):
        np.savetxt(text, labels, '%d')
        with pytest.raises(InputError, match=message):
            fuse_dumps([a, ours], labels=text)


def test_a_stock_models_dump_fuses_by_position_only_when_asked(tmp_path, ann_file):
    """MMAction2's own ST-GCN++, whose dump has probabilities and no names."""
    stock = Path(mmaction.__file__).parent / '.mim' / 'configs' / 'skeleton' / 'stgcnpp'
    cfg = Config.fromfile(stock / 'stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py')
    cfg.test_dataloader.update(num_workers=0, persistent_workers=False)
    cfg.test_dataloader.dataset.ann_file = ann_file
    cfg.test_dataloader.dataset.pipeline[2].update(clip_len=8, num_clips=2)
    theirs = tmp_path / 'stock.pkl'
    evaluator = dict(type='mmengine.DumpResults', out_file_path=str(theirs))
    cfg.update(work_dir=str(tmp_path), log_level='ERROR', test_evaluator=evaluator)
    Runner.from_cfg(cfg).test()

    probabilities = torch.stack([s['pred_score'] for s in pickle.loads(theirs.read_bytes())])
    labels = np.arange(10, 17) % 3
    # Only if the logarithms are added does the label win, and then only just.
    logits = 1e-3 * np.eye(60)[labels] - probabilities.log().numpy()
    ours = write_dump(tmp_path / 'ours.pkl', logits, labels)
    with pytest.raises(InputError, match=r'stock\.pkl: has no clip names.*--by-position'):
        fuse_dumps([ours, theirs])
    assert fuse_dumps([ours, theirs], by_position=True)['top1']['fused'] == 1
    with pytest.raises(InputError, match='different labels'):
        fuse_dumps([write_dump(ours, logits, labels[::-1]), theirs], by_position=True)


def test_weights_are_searched_on_other_clips(tmp_path):
    """On the searched clips only the first stream is any good; on the reported, only the second."""
    good, bad = np.eye(10)[LABELS] - 1, 30 * A[::-1]
    held_out = [f'v{i}' for i in range(200)]
    reported = [write_dump(tmp_path / f'{i}.pkl', x, LABELS) for i, x in enumerate((bad, good))]
    searched = [
        write_dump(tmp_path / f'v{i}.pkl', x, LABELS, held_out) for i, x in enumerate((good, bad))
    ]
    results = fuse_dumps(reported, search_on=searched)
    assert results['weights'] == {'0': 0.5, '1': 0} and figures(results) == sklearn_figures(bad)

    write_dump(searched[1], bad, LABELS, ['c7', *held_out[1:]])
    for dumps, message in ((reported, 'share 200 clips'), (searched, 'share 1 clips, such as c7')):
        with pytest.raises(InputError, match=message):
            fuse_dumps(reported, search_on=dumps)
