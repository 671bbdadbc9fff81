"""Arrays, JSON and archives, and what all formats share."""

import io
import json
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.io

from mmaff_ext import InputError
from mmaff_ext.datasets import as_clip, list_clips, read_clip, read_recording
from mmaff_ext.skeleton import get_layout
from mmaff_ext.skeleton.steps import mark_missing

from ..helpers import MakesFile

CLIP = np.random.default_rng(0).uniform(0.1, 1, (2, 6, 17, 3)).round(3).astype(np.float32)
ONE = CLIP[:1]
MAT = dict(note='first', d_skel=CLIP[0].transpose(1, 2, 0).astype(float))


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def as_json(node):
    return json.dumps(node, default=np.ndarray.tolist).encode()


def header(shape):
    fields = dict(descr='<f4', fortran_order=False, shape=shape)
    return saved(np.lib.format.write_array_header_1_0, fields)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, 'w', method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def read(folder, name, data, layout='coco17', **options):
    (folder / name).write_bytes(data)
    return read_clip(folder / name, layout, **options)


def changed(index, value, clip=CLIP):
    clip = clip.copy()
    clip[index] = value
    return clip


def names(value):
    return value if isinstance(value, str) else ''


@pytest.mark.parametrize(
    ('name', 'data', 'expected'),
    [
        ('one.npy', saved(np.save, CLIP[0]), ONE),
        ('two.NPY', saved(np.save, np.asfortranarray(CLIP.astype('>f8'))), CLIP),
        ('flat.npy', saved(np.save, CLIP[0].reshape(6, -1)), ONE),
        ('one frame.npy', saved(np.save, CLIP[:1, :1]), CLIP[:1, :1]),
        ('inf.npy', saved(np.save, changed((0, 5, 0, 0), np.inf, ONE)), ONE[:, :5]),
        ('ragged.json', as_json([*CLIP[0], CLIP[0, 1, :16]]), ONE),
        ('far.json', as_json(changed((0, 2, 3, 1), -9999)), changed((0, 2, 3), np.nan)),
        ('frames.npy', saved(np.save, CLIP[0, :, None]), ONE),
        ('matlab order.npy', saved(np.save, CLIP[0].transpose(1, 2, 0)), ONE),
        ('empty start.npy', saved(np.save, changed(np.s_[:, :2], np.nan)), CLIP[:, 2:]),
        ('empty slot.npy', saved(np.save, changed(0, 0)), CLIP[1:]),
        ('any.npz', saved(np.savez_compressed, CLIP), CLIP),
        ('named.npz', saved(np.savez, label='wave', keypoint=CLIP), CLIP),
        ('apart.npz', saved(np.savez, keypoint=CLIP[..., :2], keypoint_score=CLIP[..., 2]), CLIP),
        ('lists.json', b'\xef\xbb\xbf' + as_json(CLIP) + b'\r\n', CLIP),
        ('ucla.json', as_json(dict(label=3, skeletons=CLIP[0])), ONE),
        ('gaps.json', as_json([None, [], *CLIP[0]]), ONE),
        ('ids.json', as_json([{}, *({'7': a, 'b': b} for a, b in CLIP.swapaxes(0, 1))]), CLIP),
        ('utd.mat', saved(scipy.io.savemat, MAT), ONE),
        ('zipped.mat', saved(scipy.io.savemat, MAT, do_compression=True), ONE),
        ('still.mat', saved(scipy.io.savemat, dict(d_skel=CLIP[0, 0])), ONE[:, :1]),
    ],
    ids=names,
)
def test_formats(tmp_path, name, data, expected):
    found = read(tmp_path, name, data)
    assert found.dtype == np.float32 and found.shape == expected.shape
    np.testing.assert_array_equal(found, expected)


def test_null_joints_are_missing(tmp_path):
    frames = CLIP[0].tolist()
    frames[0][0], frames[2][5] = None, [None] * 3
    expected = changed(np.s_[0, [0, 2], [0, 5]], np.nan, ONE)
    np.testing.assert_array_equal(read(tmp_path, 'a.json', as_json(frames)), expected)


def test_changed_ids_go_on_from_the_nearest_body(tmp_path):
    left, right = CLIP[0], CLIP[1] + np.float32([5, 0, 0])
    frames = [{'1': left[t], '2': right[t]} for t in range(3)]
    frames += [{'3': right[t], '4': left[t]} for t in range(3, 6)]
    np.testing.assert_array_equal(read(tmp_path, 'a.json', as_json(frames)), [left, right])
    tracks = read_recording(tmp_path / 'a.json', 'coco17')
    assert [(body, *track.frames[[0, -1]]) for body, track in tracks.items()] == [
        ('1', 0, 2),
        ('2', 0, 2),
        ('3', 3, 5),
        ('4', 3, 5),
    ]


def test_the_bodies_that_move_most_are_kept():
    crowd = np.stack([CLIP[0, :1].repeat(6, axis=0), CLIP[0], CLIP[1] * np.float32([3, 3, 1])])
    np.testing.assert_array_equal(as_clip(crowd, 'coco17'), crowd)
    np.testing.assert_array_equal(as_clip(crowd, 'coco17', bodies=2), crowd[1:])


@pytest.mark.parametrize(
    ('name', 'data', 'message'),
    [
        ('cut.npy', saved(np.save, CLIP)[:-9], 'is cut'),
        ('cut.npz', saved(np.savez, CLIP)[:-90], 'cut or damaged'),
        ('cut.mat', saved(scipy.io.savemat, dict(d_skel=CLIP[0]))[:-90], 'cut or damaged'),
        ('cut.json', json.dumps(CLIP.tolist(), indent=0)[:40].encode(), r'line \d+: is cut'),
        ('empty.csv', b'', 'line 1: .*empty'),
        ('nul.npy', bytes(999), 'cut or damaged'),
        ('nul.mat', bytes(999), 'cut or damaged'),
        ('nul.json', b'[\n' + bytes(999), 'line 2: has NUL'),
        ('deep.json', b'[' * 10**5, 'not JSON'),
        ('billion.npy', header((10**9, 17, 3)), 'the limit is'),
        ('billion.npz', zipped({'x.npy': header((10**9, 17, 3))}), 'the limit is'),
        ('bzip.npz', zipped({'x.npy': saved(np.save, CLIP)}, zipfile.ZIP_BZIP2), 'deflate'),
        ('which.npz', saved(np.savez, CLIP, CLIP), "name the clip's"),
        ('inf.npy', saved(np.save, changed(np.s_[1, 4:, 0], [0, np.inf, 1])), 'frame 4 .*2 of 12'),
        ('joints.npy', saved(np.save, CLIP[:, :, :16]), "16 joints, but layout 'coco17' has 17"),
        ('ragged.json', as_json([CLIP[0, 0], *CLIP[0, 1:3, :16]]), r'16 joints at index \[1\]'),
        ('word.json', as_json([[[1, 'two', 1]] * 17]), "'two'.*not a number"),
        ('2d.npy', saved(np.save, CLIP[..., :2]), 'must be xy, as in coco17:xy$'),
        ('3d.npy', saved(np.save, CLIP + 2), 'no confidence.*must be xyz'),
        ('axes.npy', saved(np.save, CLIP.swapaxes(0, 1)), 'MTVC or TMVC; say which with --axes'),
        ('coco.json', as_json(dict(images=[{'id': 1}], info={})), 'form that is not read'),
        ('hdf.mat', b'MATLAB 7.3' + bytes(999), 'format, which is not read'),
        ('dlc.h5', b'x', 'not read; export it as CSV'),
        ('nobody.npy', saved(np.save, CLIP * 0), 'has no body'),
        ('clip.avi', b'x', 'run a pose estimator'),
    ],
    ids=names,
)
def test_damage_is_named(tmp_path, name, data, message):
    with pytest.raises(InputError, match=f'{name}.*{message}'):
        read(tmp_path, name, data)


def test_confidences_need_not_be_probabilities(tmp_path):
    clip = changed(np.s_[0, :, :3, 2], [3.1, -0.01, 0.4], CLIP * np.float32([640, 480, 1]))
    clip[0, :, 2, :2] = 0
    found = read(tmp_path, 'a.npy', saved(np.save, clip))
    missing = np.isnan(mark_missing(found, get_layout('coco17'))).all(axis=(1, 3))
    assert found[0, 0, 0, 2] == np.float32(3.1) and np.argwhere(missing).tolist() == [
        [0, 1],
        [0, 2],
    ]


@pytest.mark.parametrize('frames', [3, 8, 40])
@pytest.mark.parametrize('order', ['MTVC', 'TMVC', 'CTVM'])
@pytest.mark.parametrize(
    ('layout', 'empty'), [('ntu25', False), ('ntu25', True), ('ntu25:xy', False)]
)
def test_the_order_of_axes_shows_in_real_motion(gait25, layout, empty, order, frames):
    names = ('S001C001P001R001A001', 'S001C001P002R001A004')
    pair = np.concatenate([read_clip(gait25 / f'{name}.skeleton')[:, :frames] for name in names])
    pair = pair[..., : len(get_layout(layout).channels)] + np.float32([0, 1.5])[:, None, None, None]
    pair[1] *= not empty
    array = pair.transpose(['MTVC'.index(axis) for axis in order])
    for axes in (None, order):
        np.testing.assert_array_equal(as_clip(array, layout, axes=axes), pair[: 2 - empty])


def test_a_confidence_is_not_taken_for_z(tmp_path):
    with pytest.raises(InputError, match=r'may be z or a confidence.*h36m17:xyz'):
        read(tmp_path, 'a.npy', saved(np.save, CLIP), 'h36m17')
    assert read_clip(tmp_path / 'a.npy', 'h36m17:xyz').shape == CLIP.shape
    with pytest.raises(InputError, match='is no confidence'):
        as_clip(CLIP - 0.5, 'coco17:xyc')
    with pytest.raises(InputError, match='channels must be xyc'):
        read(tmp_path, 'a.npy', saved(np.save, CLIP * [640, 480, 1]), 'h36m17')


@pytest.mark.parametrize(('name', 'save'), [('a.npy', np.save), ('a.npz', np.savez)])
def test_a_pickle_is_never_run(tmp_path, name, save):
    data = saved(save, np.array([MakesFile(tmp_path / 'marker')]))
    with pytest.raises(InputError, match='not an array of numbers'):
        read(tmp_path, name, data)
    assert not (tmp_path / 'marker').exists()


@pytest.mark.parametrize('compressed', [False, True])
def test_no_damaged_byte_in_a_mat_file_is_a_crash(tmp_path, compressed):
    data, refused = saved(scipy.io.savemat, MAT, do_compression=compressed), 0
    for at in range(120, 280):
        try:
            found = read(tmp_path, 'a.mat', data[:at] + b'\x99' + data[at + 1 :])
        except InputError:
            refused += 1
        else:
            assert found.shape == ONE.shape
    assert refused > 30


def test_scipys_reader_is_not_used_because_a_damaged_byte_crashes_it(tmp_path):
    data = bytearray(saved(scipy.io.savemat, dict(d_skel=np.ones((17, 3, 2)))))
    data[192] = 0  # the type of the matrix's values
    with pytest.raises(InputError):
        read(tmp_path, 'a.mat', data)
    load = [sys.executable, '-c', 'import scipy.io; scipy.io.loadmat("a.mat")']
    assert subprocess.run(load, cwd=tmp_path).returncode == -signal.SIGSEGV


def test_an_oversized_file_is_not_read(tmp_path):
    with open(tmp_path / 'a.csv', 'wb') as file:
        file.truncate(1 << 36)
    with pytest.raises(InputError, match='bytes; the limit is'):
        read_clip(tmp_path / 'a.csv', 'coco17')


def test_listing(tmp_path):
    clips = ['b/é.CSV', 'clip2.npy', 'clip10.npy']
    for name in (*clips, '.DS_Store', '._clip2.npy', '__MACOSX/a.npy', '.git/a.json', 'notes.txt'):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    os.symlink(tmp_path, tmp_path / 'b' / 'loop')
    assert list_clips(tmp_path) == [tmp_path / name for name in clips]


@pytest.mark.parametrize('lost', [0, np.nan])
@pytest.mark.parametrize(('bodies', 'channels'), [(2, 'xy'), (2, 'xyz'), (3, 'xyz')])
def test_joints_that_a_body_lacks_do_not_turn_its_axes(gait25, lost, bodies, channels):
    files = sorted(gait25.glob('*.skeleton'))[:bodies]
    clip = np.stack([read_clip(file, 'ntu25')[0, :40, :, : len(channels)] for file in files]) + 5
    clip[0, :, 4:8] = clip[1, 3:, 12] = lost
    layout = get_layout(f'ntu25:{channels}')
    np.testing.assert_array_equal(as_clip(clip, layout), as_clip(clip, layout, axes='MTVC'))


def test_channels_first_are_not_bodies_even_where_only_that_fits_the_layout(gait25):
    files = sorted(gait25.glob('*.skeleton'))[:3]
    clip = np.stack([read_clip(file, 'ntu25')[0, :40] for file in files])
    for bodies, channels, layout in ((2, 3, 'ntu25:xy'), (3, 2, 'ntu25')):
        with pytest.raises(InputError, match='channels'):
            as_clip(clip[:bodies, ..., :channels].transpose(3, 1, 2, 0), get_layout(layout))


@pytest.mark.parametrize('order', ['MTVC', 'CTVM'])
def test_a_missing_joint_tells_the_axes_of_two_unlike_bodies(order):
    clip = np.random.default_rng(0).uniform(100, 400, (2, 1, 25, 2)).repeat(12, axis=1)
    clip[1, 5:, 3] = np.nan
    array, layout = clip.transpose(['MTVC'.index(axis) for axis in order]), get_layout('ntu25:xy')
    np.testing.assert_array_equal(as_clip(array, layout), as_clip(clip, layout, axes='MTVC'))
