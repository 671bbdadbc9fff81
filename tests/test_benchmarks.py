"""That the benchmarks run and report what they measured; no speed is asserted."""

import json
import sys
from statistics import median

import pytest
import torch
from mmaction.registry import MODELS

from benchmarks.clips import make_clips
from benchmarks.contenders import PLAIN, Case, make_config
from benchmarks.networks import race
from benchmarks.results import OURS

from .helpers import ROOT, run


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
