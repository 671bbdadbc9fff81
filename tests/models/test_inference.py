"""The frozen classifier and the view of the blocks, against the plain network."""

import pytest
import torch

from benchmarks.plain import Gate, Subset
from mmaff_ext.models import Classifier, inspect_blocks
from mmaff_ext.ops import Bodies

from .test_against_plain import make_trained_pair


def make_clips(present):
    mask = torch.tensor(present)[..., None, None, None]
    return mask * torch.randn(*mask.shape[:2], 9, 25, 3).double()


@pytest.fixture
def pair():
    plain, fast = make_trained_pair(widths=(64, 256))
    for model in (plain, fast):
        model.eval()
    return plain, fast


@pytest.mark.parametrize('present', [[[1, 0]], [[0, 0]], [[0, 1], [1, 1], [0, 0], [1, 0]]])
def test_classifier_skips_empty_slots_and_changes_nothing(pair, present, monkeypatch):
    plain, fast = pair
    classifier, clips, seen = Classifier(fast, frames=9), make_clips(present), []
    pack = Bodies.pack
    monkeypatch.setattr(Bodies, 'pack', lambda b, x: seen.append(len(b.rows)) or pack(b, x))
    torch.testing.assert_close(classifier(clips), plain(clips))
    assert seen == [sum(map(sum, present)) + (not present[0][0])]


def test_classifier_keeps_the_weights_it_was_made_from(pair):
    plain, fast = pair
    classifier, clips = Classifier(fast, frames=9), make_clips([[1, 0]])
    for parameter in fast.parameters():
        parameter.data.mul_(2)
    torch.testing.assert_close(classifier(clips), plain(clips))
    with pytest.raises(ValueError, match='8 frames, not 9'):
        classifier(clips[:, :, :8])


@torch.no_grad()
def test_topologies_and_gates_are_the_plain_networks(pair):
    plain, fast = pair
    clips, real = make_clips([[0, 1], [1, 1], [1, 0]]), slice(1, 5)
    refinements, gates = [], []
    for module in plain.modules():
        if isinstance(module, Subset):
            module.conv4.register_forward_hook(lambda *a: refinements.append(a[2][real]))
        elif isinstance(module, Gate):
            module.register_forward_hook(lambda *a: gates.append(a[2][real]))
    plain(clips)
    views = inspect_blocks(fast, clips)
    assert len(views) == 2
    for i, (view, block) in enumerate(zip(views, plain.layers, strict=True)):
        q = torch.stack(refinements[3 * i : 3 * i + 3]).mean(dim=(1, 2))
        torch.testing.assert_close(view.graph, block.gcn1.PA.numpy())
        torch.testing.assert_close(view.topology, (block.gcn1.alpha * q + block.gcn1.PA).numpy())
        torch.testing.assert_close(view.gate, gates[i].mean(dim=(1, 2, 3)).float().numpy())
