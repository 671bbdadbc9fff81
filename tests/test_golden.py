"""Stored values that hold the graphs and the network in a clone without the reference arrays.

The plain network made them. Where the authors' arrays are at hand, it is held to those too.
"""

import json

import numpy as np
import pytest
import torch

from mmaff_ext.apis.importer.conversion import convert_weights
from mmaff_ext.apis.importer.foreign_weights import normalize_names
from mmaff_ext.skeleton import get_layout

from .helpers import ROOT, logits
from .models.test_against_plain import make_pair

GOLDEN = json.loads((ROOT / 'tests' / 'fixtures' / 'golden.json').read_text())
NETWORKS = {
    'paper_joint': dict(stream='joint'),
    'paper_limb': dict(stream='limb'),
    'mmaff_joint': dict(stream='joint', tff='released'),
    'mmaff_limb': dict(stream='limb', tff='released'),
    'ctrgcn_joint': dict(stream='joint', tff='none', adaptive=False),
}


def golden_graph(layout):
    graph = np.zeros((3, *[len(get_layout(layout))] * 2))
    for subset, row, column, denominator in GOLDEN['graphs'][layout]:
        graph[subset, row, column] = 1 / denominator
    return graph


@pytest.mark.parametrize('layout', ['ntu25', 'ntu25_limb'])
def test_the_graphs(layout):
    np.testing.assert_allclose(get_layout(layout).adjacency(), golden_graph(layout), atol=1e-7)


@pytest.mark.parametrize(('layout', 'key'), [('ntu25', 'body'), ('ntu25_limb', 'limb')])
def test_the_golden_graphs_are_the_authors(shared, layout, key):
    theirs = np.load(shared / 'reference' / 'streams.npz')[f'adjacency_{key}']
    np.testing.assert_allclose(golden_graph(layout), theirs, atol=1e-7)


def seeded(name):
    """Both networks and some clips, from NumPy's legacy generator, whose numbers never change."""
    rng = np.random.RandomState(0)
    plain, fast = (model.double() for model in make_pair(**NETWORKS[name]))
    for key, parameter in sorted(plain.named_parameters()):
        noise = torch.from_numpy(rng.uniform(-1, 1, parameter.shape))
        if parameter.ndim == 1:
            parameter.data = 0.3 * noise + key.endswith('weight')
        elif key.endswith('PA'):
            parameter.data += 0.05 * noise
        else:
            parameter.data = noise / parameter[0].numel() ** 0.5
    fast.load_state_dict(convert_weights(plain.state_dict(), fast))
    clips = torch.from_numpy(rng.uniform(-1, 1, (3, 2, 12, *fast.backbone.input_shape[1:])))
    clips[1:, 1] = 0
    return plain, fast, clips


@torch.no_grad()
def scores(model, forward):
    """Four classes' logits in a training pass, and then with the statistics that it leaves."""
    return [forward(model.train(mode))[:, :4].tolist() for mode in (True, False)]


@pytest.mark.parametrize('name', NETWORKS)
def test_a_seeded_network(name):
    plain, fast, clips = seeded(name)
    for found in (scores(plain, lambda m: m(clips)), scores(fast, lambda m: logits(m, clips))):
        np.testing.assert_allclose(found, GOLDEN['logits'][name], rtol=0, atol=1e-6)


@pytest.mark.parametrize('name', ['mmaff_joint', 'mmaff_limb', 'ctrgcn_joint'])
def test_the_network_that_made_them_gives_the_authors_logits(shared, name):
    arrays = np.load(shared / 'reference' / f'{name}.npz')
    state = {k[6:]: torch.from_numpy(arrays[k]) for k in arrays if k.startswith('state/')}
    plain = make_pair(**NETWORKS[name])[0]
    plain.fc = torch.nn.Linear(256, len(state['fc.bias']))
    plain.double().load_state_dict(normalize_names(state))
    clips = torch.from_numpy(arrays['input']).permute(0, 4, 2, 3, 1).double()
    expected = [arrays[key][:, :4] for key in ('logits_train', 'logits_eval_after_train')]
    np.testing.assert_allclose(scores(plain, lambda m: m(clips)), expected, rtol=0, atol=1e-6)
