"""That the benchmarks run and report what they measured; no speed is asserted."""

import json
import sys
from statistics import median

import pytest
import torch
from mmaction.registry import MODELS

from benchmarks import ablations
from benchmarks.clips import make_clips
from benchmarks.contenders import PLAIN, Case, make_config
from benchmarks.counts import count_step
from benchmarks.networks import race
from benchmarks.results import OURS
from mmaff_ext.checkpoints import read_checkpoint
from mmaff_ext.evaluation import fuse_dumps

from .helpers import ROOT, run, write_annotations


def test_the_command_prints_what_it_saves(tmp_path):
    options = '--only', 'reading', '--turns', 2, '--json', tmp_path / 'out.json'
    printed = run(sys.executable, '-m', 'benchmarks', *options, cwd=ROOT).stdout
    (row,) = json.loads((tmp_path / 'out.json').read_text())['rows']
    theirs, ours = (median(row['contenders'][name]['samples']) for name in ('converter', OURS))
    assert f'| {ours / theirs:.2f} | converter: ' in printed


def test_tools_take_turns():
    speed, memory = race('tiny', Case(stream='limb', batch=2, frames=8), turns=2)
    assert {name: len(samples) for name, samples in speed.samples.items()} == {PLAIN: 2, OURS: 2}
    assert all(peak > 0 for (peak,) in memory.samples.values())


@pytest.mark.parametrize(('stream', 'count'), [('joint', 2_523_852), ('limb', 2_436_928)])
def test_the_baseline_is_the_papers_network_in_float32(stream, count):
    parameters = list(MODELS.build(make_config(Case(stream=stream), PLAIN).model).parameters())
    assert sum(p.numel() for p in parameters) == count
    assert {p.dtype for p in parameters} == {torch.float32}


def test_the_clips_have_ntus_share_of_pairs():
    assert sum(len(clip['keypoint']) == 2 for clip in make_clips(150)) == 33


def test_the_ablation_table_is_of_real_runs_and_resumes(tmp_path, monkeypatch, capsys):
    def to_20_joints(clips):
        for clip in clips:
            clip['keypoint'] = clip['keypoint'][:1, :, :20]

    options = [
        f'ann_file={write_annotations(tmp_path / "clips.pkl", train=16, edit=to_20_joints)}',
        *('train_cfg.max_epochs=1', 'optim_wrapper.optimizer.lr=0'),
        *(f'{part}_dataloader.num_workers=0' for part in ('train', 'test')),
    ]
    arguments = ['--narrow', '4', '--seeds', '1', '--work-dir', str(tmp_path), '--cfg-options']
    monkeypatch.setattr(sys, 'argv', ['ablations', *arguments, *options])
    monkeypatch.setattr(ablations, 'ROWS', [('MMAFF, open gate', dict(joint=1, limb=1))])
    ablations.main()
    table, dumps = capsys.readouterr().out, sorted(tmp_path.glob('*_seed1/*.pkl'))
    assert f'| joint, limb | {100 * fuse_dumps(dumps)["top1"]["fused"]:.1f} |' in table
    weights = read_checkpoint(next(tmp_path.glob('*/joint/epoch_1.pth'))).weights
    assert (weights['neck.taff.gate.local_context.out.norm.bias'] == 0.75).all()
    stamps = [dump.stat().st_mtime_ns for dump in dumps]
    ablations.main()
    assert capsys.readouterr().out == table
    assert [dump.stat().st_mtime_ns for dump in dumps] == stamps


def test_a_gpus_step_is_counted_without_one():
    pytest.importorskip('triton')
    plain, ours = count_step(PLAIN), count_step(OURS, triton=True)
    assert plain.calls['native_batch_norm'] == 127  # 12 in a block, 6 in shortcuts, 1 first
    assert ours.calls['norm._normalize'] == 76 and ours.calls['aggregate._product'] == 30
