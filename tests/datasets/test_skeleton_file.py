import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmaff_ext import InputError
from mmaff_ext.datasets import read_clip, read_recording
from mmaff_ext.datasets.formats.actors import close_gaps
from mmaff_ext.datasets.formats.skeleton_file import format_clip

CLIP = np.random.default_rng(0).normal(size=(2, 3, 25, 3)).round(4).astype(np.float32)
TEXT = format_clip(CLIP)


def read(folder, text, notes=None):
    path = folder / 'clip.skeleton'
    path.write_bytes(text.encode())
    return list(read_recording(path, 'ntu25', notes=notes).values())


@pytest.mark.parametrize(
    'text',
    [
        TEXT,
        TEXT.replace('\n', '\r\n'),
        '\ufeff' + TEXT,
        TEXT + '\n \n',
        TEXT.rstrip(),
        TEXT.replace(' ', ' \t').replace('\n', ' \n '),
        TEXT.replace(' 0 0 0 2', ' NaN NaN 0 2'),
    ],
    ids=[
        'clean',
        'crlf',
        'bom',
        'blank lines',
        'no final newline',
        'spaces',
        'NaN in other fields',
    ],
)
def test_files_as_they_are_saved(tmp_path, text):
    np.testing.assert_array_equal([track.joints for track in read(tmp_path, text)], CLIP)


def test_empty_frames_are_dropped_and_gaps_closed(tmp_path):
    def frame(*bodies):
        rest = '\n25\n' + '{0} 1 2 0 0 0 0 0 0 0 0 2\n' * 25
        line = '7205759403793110{0} 0 1 1 1 1 0 0.02 -0.05 2'  # as floats, these IDs are equal
        return f'{len(bodies)}\n' + ''.join((line + rest).format(body) for body in bodies)

    frames = [frame(), frame(1), frame(), frame(2), frame(2, 1)]
    tracks = read(tmp_path, '5\n' + ''.join(frames))
    assert [track.frames.tolist() for track in tracks] == [[1, 4], [3, 4]]
    first, second = close_gaps(tracks)
    assert [(t.start, t.end, t.joints[0, 0, 0]) for t in (first, second)] == [(0, 1, 1), (1, 2, 2)]


@given(st.integers(0, len(TEXT.rstrip()) - 1))
def test_every_cut_is_found(tmp_path_factory, length):
    with pytest.raises(InputError, match=r'clip\.skeleton, line \d+: the file is cut'):
        read(tmp_path_factory.getbasetemp(), TEXT[:length])


@pytest.mark.parametrize(
    ('line', 'content', 'message'),
    [
        (1, 'frames', 'the number of frames'),
        (2, '-1', 'the number of bodies'),
        (4, '20', '25 joints'),
        (1, '1000000000', 'the limit is 1,000,000'),
        (2, '1000', 'the limit is 64'),
        (95, '1 2x 3 0 0 0 0 0 0 0 0 2', '12 numbers'),
        (95, '1 2-3 4 0 0 0 0 0 0 0 0 2', '12 numbers'),
        (9, '1 2 3', '12 numbers'),
        (9, '', '12 numbers'),
        (9, '\0' * 50, 'NUL bytes'),
    ],
)
def test_damage_is_named_with_its_line(tmp_path, line, content, message):
    lines = TEXT.split('\n')
    lines[line - 1] = content
    with pytest.raises(InputError, match=f'line {line}: .*{message}'):
        read(tmp_path, '\n'.join(lines))


@pytest.mark.parametrize('xyz', ['1 -inf 2', '1e99 1 2', '7e-310 1 2'])
def test_a_corrupt_frame_is_dropped_and_counted(tmp_path, xyz, caplog):
    lines = TEXT.split('\n')
    lines[8] = f'{xyz} 0 0 0 0 0 0 0 0 2'
    frames = {tuple(track.frames) for track in read(tmp_path, '\n'.join(lines))}
    assert frames == {(1, 2), (0, 1, 2)} and 'dropped 1 corrupt frame' in caplog.text


def test_more_frames_than_announced(tmp_path):
    with pytest.raises(InputError, match='more after the last announced frame'):
        read(tmp_path, '2' + TEXT[1:])


def test_an_undetected_joint_is_missing(tmp_path):
    clip = np.tile(CLIP, (1, 5, 1, 1)) * np.float32([1, 8, 1])
    clip[0] *= 2
    clip[0, 1, 3] = np.nan
    (tmp_path / 'a.skeleton').write_text(format_clip(clip))
    np.testing.assert_allclose(read_clip(tmp_path / 'a.skeleton', 'ntu25'), clip, atol=1e-4)
    np.testing.assert_allclose(read_clip(tmp_path / 'a.skeleton', 'ntu25', 1), clip[:1], atol=1e-4)


def read_plainly(text):
    """The format's definition, a line at a time."""
    lines, bodies = iter(text.rstrip().split('\n')), {}
    for _ in range(int(next(lines))):
        for _ in range(int(next(lines))):
            body = next(lines).split()[0]
            rows = [next(lines).split()[:3] for _ in range(int(next(lines)))]
            bodies.setdefault(body, []).append([list(map(float, row)) for row in rows])
    return list(bodies.values())


EDITS = st.tuples(
    st.integers(0, len(TEXT)), st.integers(0, 3), st.text('0123456789 \n.-+eENaif,x\0', max_size=3)
)


@settings(max_examples=300)
@given(st.lists(EDITS, min_size=1, max_size=2))
def test_any_edit_is_refused_with_a_line_or_read_as_written(tmp_path_factory, edits):
    text = TEXT
    for at, removed, added in edits:
        text = text[:at] + added + text[at + removed :]
    try:
        tracks = read(tmp_path_factory.getbasetemp(), text, notes := [])
    except InputError as error:
        assert re.search(r'clip\.skeleton(, line \d+: |: has person)', str(error))
    else:
        if notes:  # a value has become absurd, and is said to be left out
            assert max(np.abs(joints).max() for joints in read_plainly(text)) > 1000
            return
        for track, joints in zip(tracks, read_plainly(text), strict=True):
            np.testing.assert_array_equal(track.joints, np.float32(joints))
