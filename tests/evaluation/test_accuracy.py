import ast
import pickle

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import accuracy_score, log_loss, recall_score, top_k_accuracy_score

from mmaff_ext import InputError

from ..engine.jobs import run_job
from ..helpers import build_runner, write_annotations


def test_metrics_do_not_depend_on_batches_or_processes(tmp_path):
    """23 clips divide by nothing, and five of the eight classes have none."""
    options = {
        'ann_file': write_annotations(tmp_path / 'a.pkl', val=23),
        'model.cls_head.num_classes': 8,
        'randomness.seed': 3,
    }
    build_runner(tmp_path / 'trained', **options).train()
    options['load_from'] = str(tmp_path / 'trained' / 'epoch_1.pth')
    found = []
    for processes, batch in ((1, 23), (2, 5), (3, 1)):
        dump = dict(type='DumpResults', out_file_path=str(tmp_path / f'{processes}.pkl'))
        options['test_evaluator'] = [dict(type='SkeletonAccMetric'), dump]
        options['test_dataloader.batch_size'] = batch
        codes, output = run_job(tmp_path / f'{processes}', options, processes, method='test')
        assert not any(codes), output
        found.append(ast.literal_eval(output.split('metrics ')[1].splitlines()[0]))

    samples = pickle.loads((tmp_path / '3.pkl').read_bytes())
    assert [sample['frame_dir'] for sample in samples] == [f'c{i}' for i in range(10, 33)]
    scores = torch.stack([sample['pred_score'] for sample in samples]).numpy()
    labels, best = np.arange(10, 33) % 3, scores.argmax(axis=1)
    loss = log_loss(labels, softmax(scores, axis=1), labels=range(8))
    assert [metrics.pop('loss') for metrics in found] == pytest.approx([loss] * 3, rel=1e-4)
    assert found[0] == found[1] == found[2]
    assert found[0] == pytest.approx(
        {
            'acc/top1': accuracy_score(labels, best),
            'acc/top5': top_k_accuracy_score(labels, scores, k=5, labels=range(8)),
            'acc/mean1': recall_score(labels, best, labels=range(3), average='macro'),
        }
    )


def test_no_clip_may_be_dropped(tmp_path):
    with pytest.raises(InputError, match=r'test_dataloader\.drop_last'):
        build_runner(tmp_path, **{'test_dataloader.drop_last': True})
