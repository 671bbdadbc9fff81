import numpy as np
import pytest

from mmaff_ext import InputError
from mmaff_ext.datasets import read_clip, read_recording
from mmaff_ext.skeleton import get_layout

JOINTS = list(get_layout('h36m17').joints)
CLIP = np.random.default_rng(0).normal(size=(2, 4, 17, 3)).round(3)
ROWS = CLIP[0].reshape(4, -1).tolist()
NAMES = [f'{joint}_{axis}' for joint in JOINTS for axis in 'xyz']


def text(*rows, delimiter=','):
    return ''.join(delimiter.join(map(str, row)) + '\n' for row in rows)


def before(*columns, rows=ROWS):
    return [[*cells, *row] for *cells, row in zip(*columns, rows, strict=True)]


def shuffled(order, names=NAMES):
    return text(*([row[i] for i in order] for row in (names, *ROWS)))


def read(folder, content):
    (folder / 'clip.csv').write_bytes(content.encode())
    return read_clip(folder / 'clip.csv', 'h36m17')


CLEAN = text(NAMES, *ROWS)
NUMBERED = [f'{axis.upper()}{joint + 1}' for joint in range(17) for axis in 'xyz']
SAME = {
    'header': CLEAN,
    'no header': text(*ROWS),
    'crlf and bom': '\ufeff' + text(*ROWS).replace('\n', '\r\n'),
    'cr': CLEAN.replace('\n', '\r'),
    'blank lines': CLEAN + '\n \n',
    'no final newline': CLEAN.rstrip(),
    'decimal commas': text(NAMES, *ROWS, delimiter=';').replace('.', ','),
    'decimal commas, no header': text(*ROWS, delimiter=';').replace('.', ','),
    'quoted decimal commas': text(*([f'"{x}"'.replace('.', ',') for x in row] for row in ROWS)),
    'tabs': text(NAMES, *ROWS, delimiter='\t'),
    'spaces': text(*ROWS, delimiter='  '),
    'empty rows': text(NAMES, [''] * 51, *ROWS[:2], [], [''] * 51, *ROWS[2:], ['NaN'] * 51),
    'title': 'Wave; take 2, 2024\n\n' + CLEAN,
    'padded title': text(['Wave', *[''] * 50], [2024, *[''] * 50]) + CLEAN,
    'title, no header': 'Wave\n' + text(*ROWS),
    'trailing delimiter': text(*ROWS).replace('\n', ',\n'),
    'trailing delimiter below a header': text(NAMES) + text(*ROWS).replace('\n', ',\n'),
    'frame': text(['Frame', *NAMES], *before(range(4))),
    'frames out of order': text(['frame', *NAMES], *before(range(4))[::-1]),
    'frame and time, no header': text(*before(range(1, 5), [0.1, 0.2, 0.3, 0.4])),
    'time, no header': text(*before([1.5, 1.6, 1.7, 1.8])),
    'times out of order': text(['Timestamp_ms', *NAMES], *before([0, 33, 67, 100])[::-1]),
    'a duration': text(['inference_time', *NAMES], *before([0.04, 0.01, 0.03, 0.02])),
    'a length': text(['num_frames', *NAMES], *before([4] * 4)),
    'clock': text(['timestamp', *NAMES], *before([f'09:59:5{i}' for i in range(4)])),
    'label last': text([*NAMES, 'label'], *([*row, 'wave'] for row in ROWS)),
    'pandas': text(['', *range(51)], *before(range(4))),
    'pandas, no index': text(range(51), *ROWS),
    'opaque names': text(['time', *(f'f{i}' for i in range(51))], *before(range(4))),
    'two header lines': text(np.repeat(JOINTS, 3), 'xyz' * 17, *ROWS),
    'columns sorted by name': shuffled(np.argsort(NAMES)),
    'camel case': shuffled(range(50, -1, -1), [n.title().replace('_', '') for n in NAMES]),
    'a prefix, sorted': shuffled(np.argsort(NAMES), [f'pose_{name}' for name in NAMES]),
    'an id that counts rows': text(['id', *NAMES], *before(range(4))),
    'numbers sorted as text': shuffled(np.argsort(NUMBERED), NUMBERED),
    'a changed id': text(['frame', 'track_id', *NAMES], *before(range(4), [7, 7, 9, 9])),
}


@pytest.mark.parametrize('form', SAME)
def test_files_as_they_are_saved(tmp_path, form):
    np.testing.assert_array_equal(read(tmp_path, SAME[form]), CLIP[:1].astype(np.float32))


@pytest.mark.parametrize('cell', ['', 'NaN', 'NA', '#N/A'])
@pytest.mark.parametrize('header', [[NAMES], []])
def test_undetected_joints(tmp_path, header, cell):
    rows = [[*[cell] * 3, *row[3:-3], *[cell] * 3] for row in ROWS]
    expected = CLIP[:1].astype(np.float32)
    expected[:, :, [0, -1]] = np.nan
    np.testing.assert_array_equal(read(tmp_path, text(*header, *rows)), expected)


def test_one_frame_below_a_long_title(tmp_path):
    content = 'Lab 2\nTake 1\nWave\n' + text(ROWS[0], delimiter=';').replace('.', ',')
    np.testing.assert_array_equal(read(tmp_path, content), CLIP[:1, :1].astype(np.float32))


def test_several_bodies(tmp_path):
    by_frame = CLIP.swapaxes(0, 1)
    wide = by_frame.reshape(4, -1).tolist()
    long = before(np.arange(10, 14).repeat(2), 'ab' * 4, rows=by_frame.reshape(8, -1).tolist())
    for content in (
        text(*wide),
        text(NAMES * 2, *wide),
        text([f'p{body}_{name}' for body in (1, 2) for name in NAMES], *wide),
        text(['frame', 'person', *NAMES], *long),
    ):
        np.testing.assert_array_equal(read(tmp_path, content), CLIP.astype(np.float32))
    assert read_recording(tmp_path / 'clip.csv', 'h36m17')['b'].frames.tolist() == [10, 11, 12, 13]


def with_cell(cell, row=2):
    return [[*cells[:4], cell, *cells[5:]] if i == row else cells for i, cells in enumerate(ROWS)]


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (CLEAN[:-40], 'line 5: is cut'),
        (CLEAN[:-40] + '\0' * 40, 'line 5: has NUL'),
        (text(NAMES, *with_cell('inf')), 'line 4: right_hip.*infinite'),
        (text(NAMES, *with_cell(1e30)), 'line 4: right_hip.*absurdly far'),
        (text(*with_cell('oops', row=0)), "line 1: column 5 has 'oops'"),
        (CLEAN + CLEAN, "line 6: column 1 has 'root_x'"),
        (text(*(row[:-3] for row in ROWS)), 'line 1: has 48 columns.*51 values'),
        (text(NAMES[:-3], *(row[:-3] for row in ROWS)), 'line 1: has 16 joints'),
        (text(*([*row, 3] for row in ROWS)), 'line 1: .*not clearly a frame or a time'),
        (text(['frame', *NAMES], *before([0, 1, 1, 2])), 'line 4: repeats a frame'),
        (text(NAMES, *with_cell('1,234'), delimiter=';'), "line 4: '1,234' may have a decimal"),
        (text(['1.234', *[987] * 50], delimiter=';'), "line 1: '1.234' may have a decimal"),
        (CLEAN.replace('_z', '_score'), 'line 1: .*channels must be xyc'),
        (CLEAN.replace('root', 'head').replace(',head_x,head_y,head_z', ',a_x,a_y,a_z'), 'order'),
        (text([*NAMES, *(f'world_{n}' for n in NAMES)], ROWS[0] * 2), "marked .*'world'"),
        (text(['id', *NAMES], *before('abab')), 'none of frames or times'),
        ('file,label\na.csv,wave\n', 'no row of numbers'),
    ],
    ids=lambda value: value[:30],
)
def test_damage_and_doubt_are_named_with_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f'clip.csv.*{message}'):
        read(tmp_path, content)
