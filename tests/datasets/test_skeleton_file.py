import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmaff_ext import InputError
from mmaff_ext.datasets.skeleton_file import format_clip, read_tracks

CLIP = np.random.default_rng(0).normal(size=(2, 3, 25, 3)).round(4).astype(np.float32)
TEXT = format_clip(CLIP)


def read(folder, text):
    path = folder / 'clip.skeleton'
    path.write_bytes(text.encode())
    return read_tracks(path)


@pytest.mark.parametrize(
    'text',
    [
        TEXT,
        TEXT.replace('\n', '\r\n'),
        '\ufeff' + TEXT,
        TEXT + '\n \n',
        TEXT.rstrip(),
        TEXT.replace(' 0 0 0 2', ' NaN NaN 0 2'),
    ],
    ids=['clean', 'crlf', 'bom', 'blank lines', 'no final newline', 'NaN in other fields'],
)
def test_files_as_they_are_saved(tmp_path, text):
    np.testing.assert_array_equal([track.joints for track in read(tmp_path, text)], CLIP)


def test_empty_frames_are_dropped_and_gaps_closed(tmp_path):
    def frame(*bodies):
        rest = '\n25\n' + '{0} 1 2 0 0 0 0 0 0 0 0 2\n' * 25
        line = '7205759403793110{0} 0 1 1 1 1 0 0.02 -0.05 2'  # as floats, these IDs are equal
        return f'{len(bodies)}\n' + ''.join((line + rest).format(body) for body in bodies)

    frames = [frame(), frame(1), frame(), frame(2), frame(2, 1)]
    first, second = read(tmp_path, '5\n' + ''.join(frames))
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
        (9, 'NaN 1 2 0 0 0 0 0 0 0 0 2', 'finite x, y, z'),
        (40, '1e99 1 2 0 0 0 0 0 0 0 0 2', 'finite x, y, z'),
        (9, '1 2 3', '12 numbers'),
        (9, '', '12 numbers'),
        (9, '\0' * 50, '12 numbers'),
    ],
)
def test_damage_is_named_with_its_line(tmp_path, line, content, message):
    lines = TEXT.split('\n')
    lines[line - 1] = content
    with pytest.raises(InputError, match=f'line {line}: .*{message}'):
        read(tmp_path, '\n'.join(lines))


def test_more_frames_than_announced(tmp_path):
    with pytest.raises(InputError, match='more after the last announced frame'):
        read(tmp_path, '2' + TEXT[1:])
