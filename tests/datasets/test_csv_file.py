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
COUNTED = [f'{i // 3}_{name}' for i, name in enumerate(NAMES)]
OPAQUE = [f'f{i}' for i in range(51)]
LONG = [[t, j, *CLIP[0, t, j]] for t in range(4) for j in range(17)]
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
    'a clock that wraps': text(['time', *NAMES], *before([59.93, 59.97, 0, 0.03])),
    'a counter that wraps': text(['frame', *NAMES], *before([254, 255, 0, 1])),
    'a time that is missing': text(['time', *NAMES], *before([0.1, '', 0.3, 0.4])),
    'long, in capitals': text(['FRAMEID', 'LANDMARKID', 'X', 'Y', 'Z'], *LONG),
    'a clock that turns into minutes': text(
        ['time', *NAMES], *before([59.3, 59.6, '1:00.0', '1:00.3'])
    ),
    'frames named by images': text(
        ['frame', *NAMES], *before([f'im{i}.png' for i in (8, 9, 10, 11)])[::-1]
    ),
    'a summary in any language': text(
        ['', *NAMES], *before([*'0123', 'Mittel'], rows=[*ROWS, ROWS[0]])
    ),
    'a frame with nobody': text(['frame', *NAMES], *before(range(4)), [4]),
    'a box beside the joints': text(
        ['x1', 'y1', 'x2', 'y2', *NAMES], *([1, 2, 3, 4, *row] for row in ROWS)
    ),
    'names without marks': text(
        [n.replace('_', '') for j in JOINTS[::-1] for n in (j + c for c in 'xyz')],
        *CLIP[0, :, ::-1].reshape(4, -1).tolist(),
    ),
    'opaque names sorted as text': shuffled(np.argsort(OPAQUE), OPAQUE),
    "numpy's header": '# ' + text(NAMES, *ROWS, delimiter=' '),
    'long, with any name for the joint': text(
        ['frame', 'id', 'part', *'xyz'], *([t, 7, JOINTS[j], *x] for t, j, *x in LONG[::-1])
    ),
    'long, shuffled': text(['frame', 'joint', *'xyz'], *(LONG[i * 7 % 68] for i in range(68))),
    'long, with an empty frame and a cut': text(
        ['frame', 'joint', *'xyz'], *LONG, [4, *[''] * 4], [5, 0, 1]
    ),
    'durations as time': text(['time', *NAMES], *before([0.04, 0.01, 0.03, 0.02])),
    'world beside image': text(
        [*NUMBERED, *(f'world_{n}' for n in NUMBERED)], *(row + row[::-1] for row in ROWS)
    ),
    'world_landmarks first': text(
        [f'{kind}landmarks.{n}' for kind in ('world_', '') for n in NAMES],
        *(row[::-1] + row for row in ROWS),
    ),
    'rotations among positions': text(
        [f'{kind}_{n}' for n in NUMBERED for kind in ('pos', 'rot')],
        *([x for value in row for x in (value, 1 - value)] for row in ROWS),
    ),
    'merged cells, another order': text(
        [x for joint in JOINTS[::-1] for x in (joint, '', '')],
        'xyz' * 17,
        *CLIP[0, :, ::-1].reshape(4, -1).tolist(),
    ),
    'numbered names sorted as text': shuffled(np.argsort(COUNTED), COUNTED),
    'other numbered names': shuffled(np.argsort(COUNTED), [n.replace('e', 'q') for n in COUNTED]),
    'a row of means': text(['frame', *NAMES], *before([0, 1, 2, 3, 'mean'], rows=[*ROWS, ROWS[0]])),
    'means below an index': text(['', *NAMES], *before([*'0123', 'Mean'], rows=[*ROWS, ROWS[0]])),
    'means below clock times': text(
        ['time', *NAMES], *before([*(f'9:0{i}' for i in range(4)), 'mean'], rows=[*ROWS, ROWS[0]])
    ),
    'a cut last row': CLEAN + text(ROWS[0][:20]),
    'a corrupt last row': CLEAN + text([6.9e-310, *ROWS[0][1:]]),
    'a word in a row': text(NAMES, *ROWS[:2], ['oops', *ROWS[0][1:]], *ROWS[2:]),
    'numbered joints, no header': text(
        *(
            [t, *np.c_[range(17), pose].ravel()]
            for t, pose in zip([59.9, 0, 0.1, 0.2], CLIP[0], strict=True)
        )
    ),
    'a joint on each line': text(*CLIP[0].reshape(-1, 3), delimiter=' '),
    'a numbered joint on each line': text(
        *([i % 17 + 1, *x] for i, x in enumerate(CLIP[0].reshape(-1, 3)))
    ),
    'long': text(['Frame', 'LandmarkID', 'X', 'Y', 'Z'], *LONG),
    'long, by joint': text(['frame', 'joint', *'xyz'], *sorted(LONG, key=lambda row: row[1])),
    'long, with names': text(
        ['time', 'name', *'xyz'],
        *([t / 30, JOINTS[j], *x] for t, j, *x in sorted(LONG, key=lambda row: (row[0], -row[1]))),
    ),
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
        (text(NAMES, ROWS[0], ROWS[1][:9], ROWS[2], ROWS[3][:9]), 'line 3: is cut.*2 of 4 rows'),
        (CLEAN[:-40] + '\0' * 40, 'line 5: has NUL'),
        (text(NAMES, *with_cell(1e30) * 2), 'line 4: .*infinite or absurd'),
        (text(*with_cell('oops', row=0) * 2), "line 1: column 5 has 'oops'"),
        (CLEAN + CLEAN, 'repeats its header'),
        (text(*(row[:-3] for row in ROWS)), 'line 1: has 48 columns.*51 values'),
        (text(NAMES[:-3], *(row[:-3] for row in ROWS)), 'has 16 joints'),
        (text(*([*row, 3] for row in ROWS)), 'line 1: .*not clearly a frame or a time'),
        (text(['frame', 'id', *NAMES], *before([0, 1, 1, 2], 'aaaa')), "'a' twice in frame 1"),
        (text(['frame', *NAMES], *before(range(4)) * 2), 'frame numbers start again'),
        (text(NAMES, *with_cell('1,234'), delimiter=';'), "line 4: '1,234' may have a decimal"),
        (text(['1.234', *[987] * 50], delimiter=';'), "line 1: '1.234' may have a decimal"),
        (CLEAN.replace('_z', '_score'), 'channels must be xyc'),
        (CLEAN.replace('root', 'head').replace(',head_x,head_y,head_z', ',a_x,a_y,a_z'), 'order'),
        (text([*NAMES, *(f'raw_{n}' for n in NAMES)], ROWS[0] * 2), "marked .*'raw'.*--drop"),
        (text([*NUMBERED, *(f'raw_{n}' for n in NUMBERED)], ROWS[0] * 2), "marked .*'raw'"),
        (text(['id', *NAMES], *before('aabb')), 'none of frames or times'),
        ('file,label\na.csv,wave\n', 'no row of numbers'),
    ],
    ids=lambda value: value[:30],
)
def test_damage_and_doubt_are_named_with_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f'clip.csv.*{message}'):
        read(tmp_path, content)


#: Two people who stand apart and move a little.
PAIR = (
    CLIP[:, :1]
    + [[[[0, 0, 0]]], [[[9, 0, 0]]]]
    + 0.02 * np.arange(12)[:, None, None] * [[[[2]]], [[[1]]]]
).round(3)


@pytest.mark.parametrize('ids', [['tracker_id'], []])
@pytest.mark.parametrize('clock', ['timestamp', 'frame'])
def test_two_rows_a_time_are_two_bodies(tmp_path, ids, clock):
    rows = [
        [
            (t + 7) % 12 * (1 if clock == 'frame' else 0.033) + 100,
            *[2**60 + body][: len(ids)],
            *PAIR[body, t].ravel(),
        ]
        for t in range(12)
        for body in ((0, 1), (1, 0))[t % 3 == 1]
    ]
    if clock == 'frame':
        rows = [[i // 2, *row[1:]] for i, row in enumerate(rows)]
    np.testing.assert_array_equal(
        read(tmp_path, text([clock, *ids, *NAMES], *rows)), PAIR.astype('f4')
    )


def test_one_person_after_the_other_and_a_coarse_clock(tmp_path):
    rows = [[t / 30, body, *PAIR[body, t].ravel()] for body in range(2) for t in range(12)]
    np.testing.assert_array_equal(
        read(tmp_path, text(['time', 'id', *NAMES], *rows)), PAIR.astype('f4')
    )
    rows = [[t // 3, *PAIR[0, t].ravel()] for t in range(12)]
    np.testing.assert_array_equal(
        read(tmp_path, text(['time', *NAMES], *rows)), PAIR[:1].astype('f4')
    )


def test_text_that_is_not_utf8_is_refused(tmp_path):
    content = text(['frame', 'person', *NAMES], *before([0, 0, 1, 1], ['Jörg', 'Jürg'] * 2))
    assert len(read(tmp_path, content)) == 2
    for encoding in ('latin-1', 'utf-16'):
        (tmp_path / 'clip.csv').write_bytes(content.encode(encoding))
        with pytest.raises(InputError, match=r'clip\.csv, line \d: is not UTF-8'):
            read_clip(tmp_path / 'clip.csv', 'h36m17')


def test_all_that_is_not_used_is_named(tmp_path):
    rows = before([0, 1, 2, 3, 4, 'mean'], 'aaaaaa', rows=[*ROWS, ['inf'] * 51, ROWS[0]])
    (tmp_path / 'a.csv').write_text('Take 2\n' + text(['frame', 'mood', *NAMES], *rows))
    read_clip(tmp_path / 'a.csv', 'h36m17', notes=(notes := []), axes='TVC', drop='c')
    assert notes == [
        'ignored 1 line(s) above the table',
        'ignored 1 row(s) that are no frames, such as a summary',
        "ignored the columns 'mood'",
        'dropped 1 corrupt frame(s)',
        '--axes does not apply',
        '--drop c does not apply',
    ]


@pytest.mark.parametrize(
    ('content', 'options'),
    [
        (
            text(*([9, *np.c_[pose[:, ::-1], range(17, 0, -1)].ravel(), 7] for pose in CLIP[0])),
            dict(columns='skip,(z,y,x,skip),skip'),
        ),
        (text(*([*x, 0] for x in CLIP[0].reshape(-1, 3))), dict(drop='c')),
        (text(*([j, *x, t] for t, j, *x in LONG)), dict(columns='joint,x,y,z,frame')),
        (
            text([*(f'raw_{n}' for n in NAMES), *NAMES], *(r[::-1] + r for r in ROWS)),
            dict(drop='raw'),
        ),
        (
            text([*NAMES, *(f'world_{n}' for n in NAMES)], *(r[::-1] + r for r in ROWS)),
            dict(drop='image'),
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_options_settle_what_a_file_leaves_open(tmp_path, content, options):
    (tmp_path / 'a.txt').write_text(content)
    found = read_clip(tmp_path / 'a.txt', 'h36m17', **options)
    np.testing.assert_array_equal(found, CLIP[:1].astype(np.float32))


def test_two_people_are_never_one_body_twice_as_long(tmp_path):
    rows = [
        [t / 30 + body / 1e4, body, *PAIR[body, t].ravel()] for t in range(12) for body in (0, 1)
    ]
    for names in (['ts', 'pid'], ['tick', 'tracker_id']):
        np.testing.assert_array_equal(
            read(tmp_path, text([*names, *NAMES], *rows)), PAIR.astype('f4')
        )
    with pytest.raises(InputError, match='take turns among 2 people'):
        read(tmp_path, text(['tick', 'who', *NAMES], *rows))
    blocks = [[t / 30, *PAIR[body, t].ravel()] for body in (0, 1) for t in range(12)]
    with pytest.raises(InputError, match='all its times twice'):
        read(tmp_path, text(['time', *NAMES], *blocks))


def test_one_person_is_never_several_bodies(tmp_path):
    for frames in ([0] * 12, [0, 1, 2, 2, *range(3, 11)]):
        content = text(['frame', *NAMES], *before(frames, rows=PAIR[0].reshape(12, -1)))
        np.testing.assert_array_equal(read(tmp_path, content), PAIR[:1].astype('f4'))


def test_lines_of_another_number_of_joints_are_refused(tmp_path):
    thirteen = np.tile(PAIR[0, :1, :13], (17, 1, 1)).reshape(-1, 3)
    for content in (
        text(*thirteen),
        text(['frame', 'joint', *'xyz'], *(r for r in LONG if r[1] < 13)),
    ):
        with pytest.raises(InputError, match='17'):
            read(tmp_path, content)


def test_a_duration_that_falls_once_keeps_the_order(tmp_path):
    durations = [0.034] + [0.033] * 11
    content = text(['time', *NAMES], *before(durations, rows=PAIR[0].reshape(12, -1)))
    np.testing.assert_array_equal(read(tmp_path, content), PAIR[:1].astype('f4'))
