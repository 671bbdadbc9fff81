"""SGN's rules, one by one. A track's z tells which it is."""

import numpy as np

from mmaff_ext.datasets.formats.actors import Span, select_actors


def track(name, start, frames, motion=0.0, wide=0):
    """An upright body that walks ``motion`` metres, and lies flat in its first ``wide`` frames."""
    joints = np.zeros((frames, 25, 3), np.float32)
    joints[wide:, :, 1] = joints[:wide, :, 0] = np.linspace(0, 1.7, 25)
    joints[..., 0] += np.linspace(0, motion, frames)[:, None]
    joints[..., 2] = name
    return Span(start, joints)


def chosen(*tracks):
    return select_actors(tracks)[:, :, 0, 2].astype(int).tolist()


def test_a_lone_track_is_kept_however_poor():
    assert chosen(track(1, 0, 3, wide=3)) == [[1] * 3]


def test_the_liveliest_is_first_and_a_third_is_dropped():
    tracks = track(1, 0, 20, 1), track(2, 5, 15, 3), track(3, 0, 20, 0.5)
    assert chosen(*tracks) == [[0] * 5 + [2] * 15, [1] * 20]


def test_short_tracks_go_and_so_do_their_frames():
    assert chosen(track(1, 0, 11, 5), track(2, 5, 12)) == [[2] * 12]
    assert chosen(track(1, 0, 4, 5), track(2, 0, 6)) == [[2] * 6]


def test_noisy_tracks_go_while_another_is_left():
    assert chosen(track(1, 0, 20, 5, wide=14), track(2, 0, 20)) == [[2] * 20]
    assert chosen(track(1, 0, 20, 5, wide=13), track(2, 0, 20)) == [[1] * 20, [2] * 20]
    assert chosen(track(1, 0, 20, 5, wide=20), track(2, 0, 20, wide=20)) == [[2] * 20]


def test_noisy_frames_add_no_motion():
    jumpy = track(1, 0, 20, wide=5)
    jumpy.joints[:5, :, 0] += 50
    assert chosen(jumpy, track(2, 0, 20, 1)) == [[2] * 20, [1] * 20]


def test_a_changed_id_joins_its_actor_and_overwrites_the_shared_frame():
    assert chosen(track(1, 0, 15, 2), track(2, 14, 15, 1)) == [[1] * 14 + [2] * 15]


def test_the_second_actors_span_reaches_back_to_frame_0():
    tracks = track(1, 0, 40, 3), track(2, 25, 15, 2), track(3, 0, 15, 1)
    assert chosen(*tracks) == [[1] * 40, [0] * 25 + [2] * 15]
