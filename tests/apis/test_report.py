import json
import shutil

import numpy as np
import pytest
import torch
from mmaction.registry import MODELS, TRANSFORMS
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmaff_ext import InputError
from mmaff_ext.apis import write_report
from mmaff_ext.apis.run.report import record_learned
from mmaff_ext.cli.main import main
from mmaff_ext.visualization.logs import read_curves

from ..helpers import TINY, load_config, write_annotations
from ..visualization.test_report import Page
from .conftest import NAMES


def test_a_run_writes_a_self_contained_report(work_dir):
    page = Page((work_dir / 'report.html').read_text(encoding='utf-8'))
    results = json.loads((work_dir / 'results.json').read_text())
    assert {f'{top1:.2%}' for top1 in results['top1'].values()} | set(NAMES) <= set(page.texts)
    assert 'script' not in page.tags
    assert all(address.startswith(('#', 'data:')) for address in page.addresses)
    assert sum(address.startswith('data:image/svg') for address in page.addresses) == 2
    assert page.texts.count('Block 2') == 6  # a topology and a gate for each stream


def test_the_report_is_rebuilt_elsewhere_without_the_configs(tmp_path, work_dir):
    moved = shutil.copytree(work_dir, tmp_path / 'run', ignore=shutil.ignore_patterns('*.py'))
    (moved / 'report.html').unlink()
    main(['report', str(moved)])
    assert (moved / 'report.html').read_bytes() == (work_dir / 'report.html').read_bytes()
    (moved / 'limb' / 'learned.json').write_text('{"clips": 3')
    with pytest.raises(InputError, match=r'learned\.json: is damaged'):
        write_report(moved)
    with pytest.raises(InputError, match='is not a work directory'):
        write_report(tmp_path)


@pytest.mark.parametrize('stream', ['joint', 'limb'])
def test_curves_end_at_the_result_and_tensorboard_has_them(work_dir, stream):
    loss, top1 = read_curves(work_dir / stream)
    assert [epoch for epoch, _ in loss] == list(range(1, 9)) and loss[-1][1] < loss[0][1]
    assert top1[-1] == (8, json.loads((work_dir / 'results.json').read_text())['top1'][stream])
    (events,) = (work_dir / stream).glob('*/vis_data/events.out.tfevents.*')
    logged = EventAccumulator(str(events)).Reload().Scalars('acc/top1')
    assert [point.value for point in logged[:2]] == pytest.approx([value for _, value in top1])


@TRANSFORMS.register_module(force=True)
class Halve:
    def __call__(self, sample):
        return {**sample, 'keypoint': sample['keypoint'] / 2}


def test_a_run_with_a_users_own_transform_on_2d_clips_is_reported(tmp_path):
    def to_2d(clips):
        for clip in clips:
            clip['keypoint'] = abs(clip['keypoint'][:, :, :17, :2]) * 50
            clip['keypoint_score'] = np.ones(clip['keypoint'].shape[:3], np.float16)

    ann_file = write_annotations(tmp_path / 'clips.pkl', edit=to_2d)
    cfg = load_config('mmaff_ntu60_xsub_2d_limb', **TINY, work_dir=str(tmp_path))
    cfg.test_dataloader.dataset.ann_file = ann_file
    cfg.test_dataloader.dataset.pipeline.insert(0, dict(type='Halve'))
    torch.save(MODELS.build(cfg.model).state_dict(), tmp_path / 'epoch_1.pth')
    record_learned(cfg)
    learned = json.loads((tmp_path / 'learned.json').read_text())
    assert np.shape(learned['topologies']) == (2, 12, 12) and learned['clips'] == 7
    assert np.isfinite(learned['pose']).all() and np.ptp(learned['pose']) > 0
