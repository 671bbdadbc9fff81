"""A user's layers and hooks inside the blocks."""

import copy
from functools import partial

import pytest
import torch
from mmaction.registry import MODELS
from torch import nn

from mmaff_ext import InputError
from mmaff_ext.models import SAGC, BodyNorm, Classifier
from mmaff_ext.ops import Bodies

from ..helpers import build_model, load_config, logits
from .test_against_plain import assert_same_step, make_trained_pair


def make_clips(dtype=torch.float64):
    clips = torch.randn(4, 2, 9, 25, 3, dtype=dtype)
    clips[1:, 1] = 0
    return clips


class ChannelsLast(nn.Sequential):
    def forward(self, x):
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


@MODELS.register_module(force=True)
class NormedGate(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.layers = ChannelsLast(nn.Conv2d(channels, channels, 1), nn.BatchNorm2d(channels))

    def forward(self, z):
        return self.layers(z)


@MODELS.register_module(force=True)
class SharingGate(nn.Module):
    per_body = True

    def __init__(self, channels):
        super().__init__()
        self.linear, self.norm = nn.Linear(channels, 1), BodyNorm(1)

    def forward(self, z, bodies):
        return self.norm(self.linear(z), bodies)


class ScaledSAGC(SAGC):
    def forward(self, x, bodies):
        return super().forward(x, bodies) * self.norm.weight.exp()  # float32, among bf16


def layers_of(model):
    return {
        name: layer
        for name, layer in model.named_modules()
        if name.startswith(('backbone', 'neck')) and not isinstance(layer, nn.ModuleList)
    }


@pytest.mark.parametrize('tff', ['paper', 'released'])
def test_hooks_fire_on_every_layer_and_change_nothing(tff, either_path):
    plain, fast = make_trained_pair(widths=(64, 256), tff=tff)
    seen = {}

    def keep(name, _, x, y):
        seen[name] = y, y.detach().clone() if torch.is_tensor(y) else None

    for name, layer in layers_of(fast).items():
        layer.register_forward_hook(partial(keep, name))
    assert_same_step(plain, fast, make_clips())
    with torch.no_grad():
        torch.testing.assert_close(logits(fast.eval(), x := make_clips()), plain.eval()(x))
    assert seen.keys() == layers_of(fast).keys()
    for name, (kept, at_the_time) in seen.items():
        if torch.is_tensor(kept):
            assert torch.equal(kept, at_the_time), name
            assert len(kept) == (4 if name.count('.') < 2 and 'taff' not in name else 8), name


def test_one_hook_sees_what_the_plain_networks_layer_gives():
    plain, fast = make_trained_pair(widths=(64, 256))
    ours, theirs, clips = fast.backbone.blocks[0], plain.layers[0], make_clips()
    pairs = [
        (ours.sagc, theirs.gcn1),
        (ours.taff.ta.convs[1], theirs.tcn1.branches[1][3].conv),
        (ours.taff.gate.local_context, theirs.tcn1.aff.local_att),
        (ours.taff.gate.local_context.hidden.conv, theirs.tcn1.aff.local_att[0]),
    ]
    seen = []
    for mine, other in pairs:
        with (
            mine.register_forward_hook(lambda *a: seen.append(a[2].transpose(1, 3))),
            other.register_forward_hook(lambda *a: seen.append(a[2].clone())),
        ):
            logits(fast, clips), plain(clips)
        torch.testing.assert_close(*seen[-2:])


def test_backward_hooks_fire():
    model, seen = build_model(widths=(16, 256)), []
    layers = [layer for name, layer in layers_of(model).items() if name.startswith('neck.taff.')]
    for layer in layers:
        layer.register_full_backward_hook(lambda layer, *_: seen.append(layer))
    logits(model, make_clips(torch.float32)).sum().backward()
    assert set(seen) == set(layers)


def with_dropout(model):
    model.backbone.blocks.insert(1, nn.Dropout(0.5))


def with_batch_norm_in_the_neck(model):
    model.neck.taff.ta.norm = ChannelsLast(nn.BatchNorm2d(256))


def with_linear_layers(model):
    block = model.backbone.blocks[0]
    block.sagc.theta, block.sagc.sigma = nn.Linear(3, 48), nn.Linear(8, 16)
    block.taff.ta.skip = nn.Sequential(nn.Linear(16, 4), nn.GELU())
    block.taff.gate.local_context.out = nn.Linear(16, 16)
    block.sagc.norm = nn.LayerNorm(16)


def with_wrapped_layers(model):
    block = model.backbone.blocks[0]
    block.sagc = nn.Sequential(block.sagc, nn.Sequential(nn.Linear(16, 16), BodyNorm(16)))


def with_stock_batch_norms(model):
    block = model.backbone.blocks[0]
    block.sagc.norm, block.taff.ta.norm = nn.BatchNorm2d(16), nn.BatchNorm1d(16)


def with_a_subclass(model):
    model.backbone.blocks[1].sagc.__class__ = ScaledSAGC


CHANGES = [
    ({}, with_dropout, False),
    ({}, with_batch_norm_in_the_neck, False),
    ({}, with_linear_layers, True),
    ({}, with_a_subclass, False),
    ({}, with_wrapped_layers, True),
    ({}, with_stock_batch_norms, False),
    ({'gate': dict(type='NormedGate')}, None, False),
    ({'gate': dict(type='SharingGate'), 'tff': 'released'}, None, True),
]


def changed(options, change, precision='float32'):
    model = build_model(widths=(16, 256), precision=precision, **options)
    for block in model.backbone.blocks:
        nn.init.ones_(block.sagc.norm.weight)
    if change:
        change(model)
    return model


@pytest.mark.parametrize(('options', 'change', 'shares'), CHANGES)
def test_the_result_is_that_of_computing_every_body(options, change, shares, either_path):
    model, clips = changed(options, change).double(), make_clips()
    assert (not model.layers_needing_every_body()) == shares
    results = []
    for bodies in (Bodies.distinct(clips), Bodies.every(clips)):
        torch.manual_seed(0)
        trained = copy.deepcopy(model)
        scores = trained.extract_feat(clips[:, None], 'head', bodies)[0]
        scores.square().mean().backward()
        results.append((scores, [p.grad for p in trained.parameters()], trained.state_dict()))
    torch.testing.assert_close(*results)
    torch.testing.assert_close(Classifier(trained, 9)(clips), logits(trained.eval(), clips))


@pytest.mark.parametrize(('options', 'change', '_'), CHANGES[1:])
def test_they_train_in_bf16(options, change, _, either_path):
    exact, clips = changed(options, change), make_clips(torch.float32)
    clips *= torch.arange(1, 5).view(-1, 1, 1, 1, 1)
    half = copy.deepcopy(exact)
    half.backbone.precision = 'bfloat16'
    found, expected = logits(half, clips), logits(exact, clips)
    assert 0 < (found - expected).norm() < 0.05 * expected.norm()
    found.square().mean().backward()
    assert all(p.grad.isfinite().all() for p in half.parameters())


@pytest.mark.parametrize(('stages', 'frozen'), [(-1, 0), (0, 1), (1, 2), (2, 4)])
def test_frozen_stages_keep_their_weights_and_statistics(stages, frozen):
    model = build_model(widths=(16, 256), frozen_stages=stages).train()
    parts = [model.backbone.input_norm, *model.backbone.blocks, model.neck, model.cls_head]
    before = copy.deepcopy([part.state_dict() for part in parts])
    logits(model, make_clips(torch.float32)).square().mean().backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    same = [
        all(torch.equal(value, old[key]) for key, value in part.state_dict().items())
        for part, old in zip(parts, before, strict=True)
    ]
    assert same == [True] * frozen + [False] * (5 - frozen)


def test_a_stock_batch_norm_computes_what_ours_does():
    ours = changed({}, None).double()
    theirs, clips = copy.deepcopy(ours), make_clips()
    with_stock_batch_norms(theirs)
    theirs.double().load_state_dict(ours.state_dict())
    torch.testing.assert_close(logits(theirs, clips), logits(ours, clips))


def test_the_last_taff_is_never_doubled_or_followed():
    doubled, followed = (build_model(widths=(256, 256)) for _ in range(2))
    doubled.backbone.blocks[1].taff = doubled.backbone.blocks[0].taff
    followed.backbone.blocks.append(nn.ReLU())
    for model in (doubled, followed):
        with pytest.raises(InputError, match=r'defer_last_taff=False and model\.neck=None'):
            logits(model, make_clips(torch.float32))


def test_options_that_contradict_each_other():
    with pytest.raises(InputError, match="tff='none' has no gate"):
        build_model(tff='none', gate=dict(type='SharingGate'))
    with pytest.raises(InputError, match='frozen_stages is 11'):
        build_model(frozen_stages=11)
    with pytest.raises(InputError, match='for another neck or none, set it to False'):
        MODELS.build(load_config(**{'model.neck.type': 'SharingGate'}).model)
