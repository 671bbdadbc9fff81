import shutil

import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import run_benchmark
from mmaff_ext.apis.run.work_dir import input_digests, lock_work_dir, run_settings

from ..engine.jobs import last_weights, start
from ..helpers import TINY, build_runner, load_config


def test_a_moved_run_goes_on_with_moved_files_and_other_workers(tmp_path, ann_file, capsys):
    build_runner(tmp_path / 'first', ann_file=ann_file).train()
    folder, init = tmp_path / 'run', tmp_path / 'first' / 'epoch_1.pth'
    options = {**TINY, 'load_from': str(init), 'model.cls_head.num_classes': 3}
    fixed = dict(benchmark='ntu120_xsub', nproc=1, epochs=2)
    results = run_benchmark(**fixed, ann_file=ann_file, work_dir=folder, cfg_options=options)
    assert capsys.readouterr().err.count('(other classes): cls_head.fc') == 3
    expected = last_weights(folder / 'limb')

    for name in ('results.json', 'limb.pkl', 'limb/epoch_2.pth'):
        (folder / name).unlink()
    moved = folder.rename(tmp_path / 'moved')
    options |= {'load_from': str(init.rename(tmp_path / 'a.pth')), 'val_dataloader.num_workers': 1}
    ann_file = shutil.move(ann_file, tmp_path / 'moved.pkl')
    assert run_benchmark(**fixed, ann_file=ann_file, work_dir=moved, cfg_options=options) == results
    torch.testing.assert_close(last_weights(moved / 'limb'), expected, rtol=0, atol=0)
    assert 'Fine-tuning' not in capsys.readouterr().err and not folder.exists()


def claim(folder, settings):
    with lock_work_dir(folder, ['joint'], settings):
        (folder / 'joint.pkl').touch()


def test_a_folder_keeps_to_one_experiment_and_one_job(tmp_path, ann_file):
    def settings(**changes):
        files = {f'{x}_dataloader.dataset.ann_file': ann_file for x in ('train', 'val', 'test')}
        cfg = load_config(**files, **changes)
        return run_settings({'joint': cfg}, 1, input_digests([cfg]))

    folder, log = tmp_path / 'run', tmp_path / 'log.txt'
    with lock_work_dir(folder, ['joint'], settings(**{'model.backbone.tff': 'none'})):
        start(log, claim, folder, {}).join()
    assert 'run: another run is writing there' in log.read_text()

    claim(folder, settings())  # the first left no results
    for key, value in (('model.backbone.tff', 'none'), ('param_scheduler.1.gamma', 0.5)):
        with pytest.raises(InputError, match=f'run: holds a run that differs in {key};'):
            claim(folder, settings(**{key: value}))
    (folder / 'settings.json').write_text('{')
    with pytest.raises(InputError, match=r'no readable settings\.json'):
        claim(folder, settings())
