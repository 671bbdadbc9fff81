import numpy as np
import pytest

from mmaff_ext.skeleton import get_layout


@pytest.mark.parametrize(('layout', 'key'), [('ntu25', 'body'), ('ntu25_limb', 'limb')])
def test_graphs_are_the_authors(shared, layout, key):
    expected = np.load(shared / 'reference' / 'streams.npz')[f'adjacency_{key}']
    np.testing.assert_allclose(get_layout(layout).adjacency(), expected, rtol=0, atol=1e-12)


def test_joints_have_ntus_numbers():
    layout = get_layout('ntu25')
    names = ('spine_mid', 'head', 'left_hand', 'right_foot', 'spine_shoulder', 'right_thumb')
    assert [layout.index(name) + 1 for name in names] == [2, 4, 8, 20, 21, 25]
    assert set(range(1, 26)) - set(layout.limb_joints + 1) == {2, 3, 4}
