"""CUDA graphs against the same kernels, started one by one. Without a GPU they are emulated."""

import copy

import pytest
import torch

from mmaff_ext.models.recognizer import Network
from mmaff_ext.models.replay import Replayed
from mmaff_ext.ops import Bodies, gpu, kernels

from ..helpers import build_model, build_runner, write_annotations
from .emulated_graphs import STAND_INS

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason='no GPU')
DEVICE = torch.device('cuda' if torch.cuda.is_available() else 'cpu')


def make_batch(pairs, frames=4):
    clips = torch.randn(6, 2, frames, 25, 3)
    clips[pairs:, 1] = 0
    return clips.to(DEVICE), Bodies.distinct(clips).to(DEVICE)


@pytest.fixture
def pair(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, 'deterministic', True)
    if DEVICE.type == 'cpu':
        monkeypatch.setattr(kernels, 'ENABLED', False)
        for name, stand_in in STAND_INS.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
    network = Network(build_model(widths=(16, 64))).to(DEVICE)
    return network, Replayed(copy.deepcopy(network))


def assert_same(network, replayed):
    ours = replayed.network
    torch.testing.assert_close(ours.state_dict(), network.state_dict(), rtol=0, atol=0)
    gradients = ([p.grad for p in model.parameters()] for model in (ours, network))
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


@pytest.mark.parametrize('triton', [pytest.param(True, marks=NEEDS_GPU), False])
def test_steps_of_changing_sizes_with_accumulated_gradients(pair, monkeypatch, triton):
    monkeypatch.setattr(gpu, 'ENABLED', triton)
    network, replayed = pair
    optimizers = [torch.optim.SGD(m.parameters(), 0.01) for m in (network, replayed.network)]
    for step, pairs in enumerate([1, 1, 1, 3, 3, 1, 3, 1, 0, 0, 3]):
        batch = make_batch(pairs)
        for call, optimizer in zip(pair, optimizers, strict=True):
            call(*batch).sin().mean().backward()
            if step % 3 == 2:
                optimizer.step()
                optimizer.zero_grad()
        assert_same(*pair)
    assert len(replayed.recordings) == 3


def test_autocast_does_not_reach_the_backward_pass(pair):
    for _ in range(3):
        batch = make_batch(2)
        for call in pair:
            with torch.autocast(DEVICE.type, torch.float16):
                features = call(*batch)
            features.sin().mean().backward()
    assert_same(*pair)
    assert pair[1].recordings


def test_two_forward_passes_before_one_backward_pass(pair):
    for _ in range(3):
        batches = make_batch(2), make_batch(2)
        for call in pair:
            sum(call(*batch).sin().mean() for batch in batches).backward()
    assert_same(*pair)
    assert pair[1].recordings


@pytest.mark.parametrize(
    'change',
    [
        lambda network: network.neck.eval(),
        lambda network: network.backbone.blocks[0].requires_grad_(False),
        lambda network: setattr(network.neck.taff.ta.norm, 'momentum', 0.5),
        lambda network: network.backbone.input_norm.register_forward_hook(lambda _, x, y: -y),
        lambda network: network.double().float(),
        lambda network: network.neck.taff.ta.register_forward_hook(lambda _, x, y: 2 * y),
    ],
)
def test_a_change_after_recording_takes_effect(pair, change):
    network, replayed = pair
    for step in range(6):
        if step == 3:
            change(network), change(replayed.network)
        batch = make_batch(2)
        for call in pair:
            call(*batch).sin().mean().backward()
    assert_same(*pair)


@torch.no_grad()
def test_evaluation_follows_the_weights(pair):
    network, replayed = pair
    for _ in range(4):
        for model in (network, replayed.network):
            model.eval().neck.taff.ta.skip.weight.mul_(1.5)
        batch = make_batch(2)
        assert torch.equal(network(*batch), replayed(*batch))
    assert replayed.recordings


@NEEDS_GPU
def test_a_run_with_graphs_is_the_run_without(tmp_path, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, 'replay', lambda graph: replays.append(replay(graph)))
    ann_file = write_annotations(tmp_path / 'clips.pkl', train=64, val=12)
    options = {'train_cfg.max_epochs': 2, 'randomness.seed': 1, 'val_dataloader.batch_size': 4}
    options |= {'model.backbone.precision': 'auto', 'ann_file': ann_file}
    models = [
        build_runner(tmp_path / str(graphs), cuda_graphs=graphs, **options).train()
        for graphs in (True, False)
    ]
    assert len(replays) > 20 and models[0].shortcut is None
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)
