import json

import numpy as np
import pytest
from mmaction.models.utils import Graph

from mmaff_ext import InputError
from mmaff_ext.skeleton import get_layout
from mmaff_ext.skeleton.builtin import DECLARATIONS


@pytest.mark.parametrize(('layout', 'key'), [('ntu25', 'body'), ('ntu25_limb', 'limb')])
def test_graphs_are_the_authors(shared, layout, key):
    expected = np.load(shared / 'reference' / 'streams.npz')[f'adjacency_{key}']
    np.testing.assert_allclose(get_layout(layout).adjacency(), expected, rtol=0, atol=1e-12)


def test_joints_have_ntus_numbers():
    layout = get_layout('ntu25')
    names = ('spine_mid', 'head', 'left_hand', 'right_foot', 'spine_shoulder', 'right_thumb')
    assert [layout.index(name) + 1 for name in names] == [2, 4, 8, 20, 21, 25]
    assert set(range(1, 26)) - set(layout.limb_joints + 1) == {2, 3, 4}


def edges(layout):
    return {frozenset(edge) for edge in enumerate(layout.parents.tolist()) if edge[0] != edge[1]}


def test_coco_and_openpose_agree_with_mmaction2():
    assert edges(get_layout('coco17')) == set(map(frozenset, Graph('coco').inward))
    # OpenPose itself hangs the hips from the neck; MMAction2, from the shoulders.
    different = edges(get_layout('openpose18')) ^ set(map(frozenset, Graph('openpose').inward))
    assert different == set(map(frozenset, [(1, 8), (1, 11), (2, 8), (5, 11)]))


def test_both_kinect_v1_orders_are_one_skeleton():
    assert dict(get_layout('utd20').joints) == dict(get_layout('kinect20').joints)
    published = [2, 3, 3, 3, 3, 5, 6, 7, 3, 9, 10, 11, 1, 13, 14, 15, 1, 17, 18, 19]
    assert (get_layout('kinect20').parents + 1).tolist() == published


@pytest.mark.parametrize('name', DECLARATIONS)
def test_built_in_layouts_are_symmetric_trees(name):
    layout = get_layout(name)
    assert (
        name.removesuffix('b').endswith(str(len(layout))) and len(edges(layout)) == len(layout) - 1
    )
    for part in (layout, layout.limb):
        assert 2 * len(part.mirror) == sum('left' in j or 'right' in j for j in part.joints)
        assert part.mirror or name == 'hand21'
        np.testing.assert_array_equal(part.parents[part.mirrored], part.mirrored[part.parents])


STICK = dict(
    joints=['hip', 'chest', 'head', 'LeftHand', 'RightHand'], parents=[None, 'hip', 1, 1, 'chest']
)


def test_a_declaration_and_its_defaults():
    layout = get_layout(STICK)
    assert layout.parents.tolist() == layout.limb.parents.tolist() == [0, 0, 1, 1, 1]
    assert (layout.center, layout.channels) == (('hip',), 'xyz')
    assert layout.mirrored.tolist() == [0, 1, 2, 4, 3]
    limb = get_layout({**STICK, 'limb': ['RightHand', 'hip']}).limb
    assert dict(limb.joints) == {'RightHand': 'hip', 'hip': None}


@pytest.mark.parametrize('spec', ['ntu25', 'ntu25_limb', 'coco17:xy', 'coco17_limb:xyz', STICK])
def test_a_layout_travels_as_plain_data(spec):
    layout = get_layout(spec)
    for part in (layout, layout.limb):
        assert get_layout(json.loads(json.dumps(part.spec))).declaration == part.declaration
    assert layout.spec == spec or spec is STICK


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        (dict(parents=[1, 0, 1, 1, 1]), 'circle'),
        (dict(parents=[0, 1, 2, 2, 2]), 'count from 0'),
        (dict(parents=[-1, 0]), 'each of 5 joints'),
        (dict(parents=[-1, 0, 1, 1, 5]), 'parents has 5'),
        (dict(parents=[-1, 0, 1, 1, 'chets']), "parents has 'chets'"),
        (dict(joints=['a', 'b', 'c', 'a', 'e']), "'a' twice"),
        (dict(joints='abcde'), 'list of names'),
        (dict(mirror=[['hip', 'head'], ['hip', 'chest']]), "mirror has 'hip' twice"),
        (dict(mirror=['hip', 'head']), 'pairs'),
        (dict(limb=[]), 'limb must be'),
        (dict(channels='xyzw'), 'channels is'),
        (dict(parent=[]), "a key is 'parent'"),
    ],
)
def test_a_wrong_declaration_is_named(change, message):
    with pytest.raises(InputError, match=f"layout 'custom': .*{message}"):
        get_layout({**STICK, **change})
