import numpy as np

from mmaff_ext.datasets.formats.tracks import group_rows, to_clip
from mmaff_ext.skeleton import get_layout


def test_a_body_whose_id_changes_and_comes_back_keeps_its_slot():
    near = np.random.default_rng(0).random((6, 25, 3), np.float32) + 1
    far = near + 10
    ids = [*'aabbaa', *'ccddcc']
    tracks = group_rows(ids, np.tile(np.arange(6), 2), np.concatenate([near, far]))
    np.testing.assert_array_equal(to_clip(tracks.values(), get_layout('ntu25')), [near, far])
