import numpy as np

from mmaff_ext.datasets.formats.tracks import to_clip, to_tracks
from mmaff_ext.skeleton import get_layout


def test_a_body_whose_id_changes_and_comes_back_keeps_its_slot():
    near = np.random.default_rng(0).random((6, 25, 3), np.float32) + 1
    far = near + 10
    ids = [*'aabbaa', *'ccddcc']
    layout = get_layout('ntu25')
    tracks = to_tracks(np.tile(np.arange(6), 2), ids, np.concatenate([near, far]), layout, [])
    np.testing.assert_array_equal(to_clip(tracks.values(), layout, None, []), [near, far])
