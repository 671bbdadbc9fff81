import json
from pathlib import Path

import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import fuse_dumps, run_benchmark
from mmaff_ext.engine.recipes import scale_schedule
from mmaff_ext.evaluation.dumps import read_dump

from ..helpers import TINY, build_runner, load_config, write_annotations


@pytest.mark.parametrize(
    ('epochs', 'warm_up', 'milestones'),
    [
        (80, [(0.2, 5)], [35, 55]),
        (32, [(0.5, 2)], [14, 22]),
        (16, [(0.5, 2)], [7, 11]),
        (1, [], [1, 1]),
    ],
)
def test_epochs_scale_the_schedule(epochs, warm_up, milestones):
    cfg = load_config()
    scale_schedule(cfg, epochs)
    *first, decay = cfg.param_scheduler
    assert [(step.start_factor, step.end) for step in first] == warm_up
    assert (decay.milestones, cfg.train_cfg.max_epochs) == (milestones, epochs)


def test_a_run_reports_its_last_checkpoints_goes_on_and_never_mixes(tmp_path, ann_file):
    folder = tmp_path / 'run'
    options = dict(ann_file=ann_file, work_dir=folder, nproc=1, epochs=2, cfg_options=TINY)
    results = run_benchmark('ntu120_xsub', **options)
    assert results == json.loads((folder / 'results.json').read_text())
    dumps = [folder / f'{stream}.pkl' for stream in ('joint', 'bone', 'limb')]
    assert results == fuse_dumps(dumps, [0.6, 0.8, 0.6])

    last, again = folder / 'bone' / 'epoch_2.pth', tmp_path / 'again.pkl'
    evaluator = [dict(type='DumpResults', out_file_path=str(again))]
    tested = dict(ann_file=ann_file, load_from=str(last), test_evaluator=evaluator)
    build_runner(tmp_path, 'mmaff_ntu120_xsub_bone', **tested).test()
    assert (read_dump(again).scores == read_dump(dumps[1]).scores).all()

    # As if the bone stream had been stopped after its first epoch.
    for path in (last, dumps[1]):
        path.unlink()
    (folder / 'bone' / 'last_checkpoint').write_text(str(last.with_name('epoch_1.pth')))
    kept = [dumps[0], dumps[2], last.with_name('epoch_1.pth')]
    stamps = [path.stat().st_mtime_ns for path in kept]
    run_benchmark('ntu120_xsub', **options)
    assert [path.stat().st_mtime_ns for path in kept] == stamps
    assert torch.load(last, weights_only=True)['meta']['iter'] == 4

    write_annotations(Path(ann_file), val=8)
    with pytest.raises(InputError, match=r'differs in ann_file, randomness\.seed'):
        run_benchmark('ntu120_xsub', **options, seed=2)


@pytest.mark.parametrize('option', ['epochs', 'nproc', 'batch_size', 'seed'])
def test_bad_numbers(tmp_path, ann_file, option):
    with pytest.raises(InputError, match=f'{option} is -1'):
        run_benchmark('ntu60_xsub', ann_file=ann_file, work_dir=tmp_path, **{option: -1})
