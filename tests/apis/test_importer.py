"""The importer, and through it the network against the arrays of the authors' implementation."""

import numpy as np
import pytest
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from torch.nn import functional as F

from benchmarks.plain import PlainMMAFF
from mmaff_ext import InputError
from mmaff_ext.apis import import_weights
from mmaff_ext.apis.importer.foreign_weights import normalize_names, source_names

from ..helpers import MakesFile, logits


def section(arrays, prefix):
    keys = [key for key in arrays if key.startswith(prefix)]
    return {key.removeprefix(prefix): torch.from_numpy(arrays[key]) for key in keys}


def imported(state, folder, **options):
    torch.save(state, folder / 'theirs.pt')
    report = import_weights(folder / 'theirs.pt', folder / 'out', **options)
    out = folder / 'out'
    return init_recognizer(str(out / 'config.py'), str(out / 'model.pth'), device='cpu'), report


@pytest.fixture
def state():
    return PlainMMAFF(torch.rand(3, 25, 25) / 25, widths=(64, 128), tff='released').state_dict()


@pytest.mark.parametrize(('dtype', 'tolerance'), [(torch.float64, 1e-6), (torch.float32, 1e-3)])
@pytest.mark.parametrize('name', ['mmaff_joint', 'mmaff_limb', 'ctrgcn_joint'])
def test_matches_the_authors_arrays(shared, tmp_path, name, dtype, tolerance):
    arrays = np.load(shared / 'reference' / f'{name}.npz')
    model = imported(section(arrays, 'state/'), tmp_path)[0].to(dtype)
    clips = torch.from_numpy(arrays['input']).permute(0, 4, 2, 3, 1).to(dtype)

    def check(value, key):
        np.testing.assert_allclose(value.detach(), arrays[key], rtol=0, atol=tolerance)

    with torch.no_grad():
        check(logits(model, clips), 'logits_eval')
    scores = logits(model.train(), clips)
    loss = F.cross_entropy(scores, torch.from_numpy(arrays['labels']))
    check(scores, 'logits_train')
    check(loss, 'loss_train')
    with torch.no_grad():
        check(logits(model.eval(), clips), 'logits_eval_after_train')
    if dtype == torch.float64:
        loss.backward()
        norms = {}
        for key, parameter in model.named_parameters():
            names = source_names(key, len(model.backbone.blocks))
            norms |= zip(names, (g.norm() for g in parameter.grad.chunk(len(names))), strict=True)
        expected = normalize_names(section(arrays, 'grad_norm/'))
        torch.testing.assert_close(norms, expected, rtol=0, atol=tolerance)


def test_reports_what_it_found_and_assumed(state, tmp_path):
    model, report = imported({f'module.{k}': v for k, v in state.items()}, tmp_path, stream='bone')
    assert report.found['widths'] == [64, 128]
    assert report.found['tff'] == 'released'
    assert report.assumed == dict(second_slot='copy', dilation='adaptive', benchmark='ntu120_xsub')
    for pipeline in (model.cfg.test_pipeline, model.cfg.test_dataloader.dataset.pipeline):
        assert (pipeline[-3].stream, pipeline[-2].fill) == ('bone', 'copy')


def test_second_slot_fill_reaches_inference(state, tmp_path):
    model, _ = imported(state, tmp_path)
    one = np.random.randn(1, 30, 25, 3)
    clip = dict(keypoint=one)
    lone = inference_recognizer(model, clip).pred_score
    assert clip.keys() == {'keypoint'} and clip['keypoint'] is one
    twins = inference_recognizer(model, dict(keypoint=one.repeat(2, axis=0))).pred_score
    torch.testing.assert_close(lone, twins)


@pytest.mark.parametrize(
    ('edit', 'message'),
    [
        (lambda s: s.pop('layers.1.gcn1.alpha'), 'has no layers.1.gcn1.alpha'),
        (lambda s: s.update(extra=torch.ones(1)), 'no place, such as extra'),
        (lambda s: s.update({'fc.bias': torch.ones(7)}), 'fc.bias: shape'),
        (lambda s: s['fc.bias'].fill_(torch.nan), 'fc.bias has NaN'),
        (lambda s: s.update({'layers.0.gcn1.PA': torch.ones(3, 20, 20)}), '20 joints'),
        (lambda s: s.update(epoch=3), 'not a state dict'),
    ],
)
def test_foreign_or_damaged_weights_are_named(state, tmp_path, edit, message):
    edit(state)
    with pytest.raises(InputError, match=f'theirs.pt: .*{message}'):
        imported(state, tmp_path)
    assert not (tmp_path / 'out').exists()


def test_stream_must_suit_the_shapes(state, tmp_path):
    with pytest.raises(InputError, match="stream is 'limb'"):
        imported(state, tmp_path, stream='limb')


def test_weights_run_no_code(tmp_path):
    with pytest.raises(InputError, match='could run code'):
        imported({'fc.weight': MakesFile(tmp_path / 'marker')}, tmp_path)
    assert not (tmp_path / 'marker').exists()


def test_an_earlier_import_is_not_overwritten(state, tmp_path):
    imported(state, tmp_path)
    with pytest.raises(InputError, match='exists already'):
        imported(state, tmp_path)
