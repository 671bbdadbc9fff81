"""What pose estimators write: their real files, and the same people in each one's form."""

import json
import pickle

import numpy as np
import pytest

from mmaff_ext import InputError
from mmaff_ext.apis import prepare_folder
from mmaff_ext.datasets import list_clips, read_clip
from mmaff_ext.skeleton import get_layout

from ..helpers import MakesFile

RNG = np.random.default_rng(0)
COCO = list(get_layout('coco17').joints)
SIZE = np.array([640, 480, 1])
#: Two people, a body's width apart. The first moves more.
PAIR = RNG.uniform([100, 100, 0.6], [160, 300, 1], (1, 1, 17, 3)) + np.zeros((2, 20, 1, 1))
PAIR[1, ..., 0] += 70
PAIR[..., 1] += np.arange(20)[:, None] * [[[3]], [[1]]]
PAIR = PAIR.round(2)
GHOST = PAIR[0, 0] * [3, 1, 0.3]


def detections(frame, ghost=True):
    """Each person's number and joints, in a changing order, and now and then a ghost."""
    people = [(0, PAIR[0, frame]), (1, PAIR[1, frame])][:: -1 if frame % 3 == 1 else 1]
    return [(2, GHOST), *people] if ghost and frame in (4, 5, 11) else people


def dump(path, node):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(node, default=np.ndarray.tolist))
    return path


def openpose(folder):
    for t in range(20):
        people = [
            dict(person_id=[-1], pose_keypoints_2d=x.ravel(), face_keypoints_2d=[])
            for _, x in detections(t)
        ]
        dump(folder / 'a' / f'clip_{t}_keypoints.json', dict(version=1.3, people=people))
    return folder / 'a'


def instances(t, order=slice(None)):
    return [
        dict(keypoints=x[order, :2], keypoint_scores=x[order, 2], bbox=[[0] * 4])
        for _, x in detections(t)
    ]


def mmpose(folder):
    return dump(folder / 'a.json', [dict(frame_id=t, instances=instances(t)) for t in range(20)])


def mmpose_demo(folder):
    meta = dict(keypoint_id2name=dict(enumerate(COCO[::-1])))
    frames = [
        dict(frame_id=t + 1, instances=instances(t, slice(None, None, -1))) for t in range(20)
    ]
    return dump(folder / 'a.json', dict(meta_info=meta, instance_info=frames))


def alphapose(folder, tracking=False):
    entries = [
        dict(image_id=f'{t}.jpg', keypoints=x.ravel(), score=3.0, idx=i + 1 if tracking else [0.0])
        for t in sorted(range(20), key=str)
        for i, x in detections(t, not tracking)
    ]
    return dump(folder / 'a.json', entries)


def alphapose_tracked(folder):
    return alphapose(folder, tracking=True)


def yolo(folder, tail=lambda i: '', ghost=True):
    (folder / 'labels').mkdir()
    for video, t in ((video, t) for video in ('cam_1', 'cam_2') for t in range(20)):
        rows = [
            f'0 0.5 0.5 0.2 0.4 {" ".join(f"{v:g}" for v in (x / SIZE).ravel())}{tail(i)}\n'
            for i, x in detections(t, ghost)
        ]
        (folder / 'labels' / f'{video}_{t + 1}.txt').write_text(''.join(rows))
    return folder / 'labels' / 'cam_2'


def yolo_with_confidence(folder):
    return yolo(folder, lambda i: ' 0.87')


def yolo_tracked(folder):
    return yolo(folder, lambda i: f' 0.87 {i + 1}', ghost=False)


def yolo_people(t):
    return [
        dict(
            name='person',
            box={},
            track_id=i,
            keypoints=dict(zip(('x', 'y', 'visible'), x.T, strict=True)),
        )
        for i, x in detections(t, ghost=False)
    ]


def yolo_json(folder):
    return dump(folder / 'a.json', list(map(yolo_people, range(20))))


def yolo_json_files(folder):
    for t in range(20):
        dump(folder / 'a' / f'{t}.json', yolo_people(t))
    return folder / 'a'


def yolo_json_lines(folder):
    lines = (json.dumps(yolo_people(t), default=np.ndarray.tolist) for t in range(20))
    (folder / 'a.jsonl').write_text('\n'.join(lines) + '\n[{"name": "per')
    return folder / 'a.jsonl'


def kinetics(folder):
    frames = [
        dict(
            frame_index=t + 1,
            skeleton=[
                dict(pose=(x / SIZE)[:, :2].ravel(), score=x[:, 2]) for _, x in detections(t)
            ],
        )
        for t in range(20)
    ]
    return dump(folder / 'a.json', dict(data=frames, label='wave', label_index=3))


def mediapipe_tasks(folder):
    def objects(x):
        return [dict(x=x, y=y, visibility=c, presence=1) for x, y, c in x / SIZE]

    frames = [
        dict(
            pose_world_landmarks=[objects(-x) for _, x in detections(t)],
            pose_landmarks=[objects(x) for _, x in detections(t)],
        )
        for t in range(20)
    ]
    return dump(folder / 'a.json', frames)


def table(folder, *rows):
    (folder / 'a.csv').write_text(''.join(','.join(map(str, row)) + '\n' for row in rows))
    return folder / 'a.csv'


def deeplabcut(folder):
    return table(
        folder,
        ['scorer', *['DLC_resnet50'] * 102],
        ['individuals', *np.repeat(['mouse', 'rat'], 51)],
        ['bodyparts', *np.repeat(COCO * 2, 3)],
        ['coords', *['x', 'y', 'likelihood'] * 34],
        *([t, *PAIR[:, t].ravel()] for t in range(20)),
    )


def sleap(folder, track=lambda i: f'track_{i}', ghost=False):
    names = [f'{joint}.{axis}' for joint in COCO for axis in ('x', 'y', 'score')]
    rows = ([track(i), t, 0.9, *x.ravel()] for t in range(20) for i, x in detections(t, ghost))
    return table(folder, ['track', 'frame_idx', 'instance.score', *names], *rows)


def sleap_untracked(folder):
    return sleap(folder, lambda i: '', ghost=True)


def stamped_lines(folder):
    entries = (
        dict(timestamp=t / 30, trackId=i, keypoints=x.tolist())
        for t in range(20)
        for i, x in detections(t, False)
    )
    (folder / 'a.jsonl').write_text('\n'.join(map(json.dumps, entries)))
    return folder / 'a.jsonl'


def whole_tracks(folder):
    return dump(folder / 'a.json', dict(ann=PAIR[0], bo=PAIR[1]))


def numbered_twice(folder):
    for path in openpose(folder).iterdir():
        path.rename(path.with_name(path.name.replace('keypoints', 'cam2')))
    return folder / 'a'


OTHERS = [openpose, mmpose, stamped_lines, whole_tracks, numbered_twice]
IN_FRACTIONS = [yolo, yolo_with_confidence, yolo_tracked, kinetics, mediapipe_tasks]
NAMED = [mmpose_demo, alphapose, alphapose_tracked, yolo_json, yolo_json_files, yolo_json_lines]
NAMED += [deeplabcut, sleap, sleap_untracked, *IN_FRACTIONS[:3]]


@pytest.mark.parametrize('write', dict.fromkeys([*OTHERS, *NAMED, *IN_FRACTIONS]))
def test_the_same_two_people_come_from_every_tool(tmp_path, write):
    options = dict(image_size='640x480') if write in IN_FRACTIONS else {}
    found = read_clip(write(tmp_path), None if write in NAMED else 'coco17', **options)
    np.testing.assert_allclose(found, PAIR, rtol=1e-5)


@pytest.mark.parametrize(
    'form',
    [
        lambda frames: frames,
        lambda frames: (
            [dict(landmarks=x, worldLandmarks=x[::-1]) for x in frames]
            + [dict(landmarks=[], worldLandmarks=frames[0])]
        ),
        lambda frames: (
            [dict(timestamp=t / 30, keypoints=x, bbox=[0] * 4) for t, x in enumerate(frames)]
            + [dict(timestamp=9)]
        ),
        lambda frames: {f'{t / 30:.3f}': x for t, x in enumerate(frames)},
        lambda frames: [[dict(j, id=i) for i, j in enumerate(x)][::-1] for x in frames],
        lambda frames: dict(
            fps=30, frames=[dict(frame=t, landmarks=x) for t, x in enumerate(frames)]
        ),
        lambda frames: {f'frame_{t}': dict(landmarks=x) for t, x in enumerate(frames)},
        lambda frames: [dict(zip(COCO[::-1], x[::-1], strict=True)) for x in frames],
        lambda frames: [
            [dict(j, name=n) for j, n in zip(x, COCO, strict=True)][::-1] for x in frames
        ],
    ],
)
def test_joints_as_objects(tmp_path, form):
    frames = [[dict(x=x, y=y, visibility=c) for x, y, c in pose] for pose in PAIR[0]]
    found = read_clip(dump(tmp_path / 'a.json', form(frames)), 'coco17')
    np.testing.assert_allclose(found, PAIR[:1], rtol=1e-5)


def test_someone_unsure_is_a_ghost_only_if_they_do_not_move(tmp_path):
    for second, bodies in ((PAIR[0] + [200, 0, 0], 2), (PAIR[1, :1].repeat(20, axis=0), 1)):
        frames = [
            [dict(keypoints=x) for x in pair]
            for pair in zip(PAIR[0], second * [1, 1, 0.5], strict=True)
        ]
        assert len(read_clip(dump(tmp_path / 'a.json', frames), 'coco17')) == bodies


def test_a_cut_frame_and_other_keys_are_named(tmp_path):
    folder = openpose(tmp_path)
    (folder / 'clip_19_keypoints.json').write_text('{"version": 1.3, "peo')
    np.testing.assert_allclose(
        read_clip(folder, 'coco17', notes=(notes := [])), PAIR[:, :19], rtol=1e-5
    )
    assert notes == [
        "ignored the keys 'version'",
        'dropped 1 corrupt frame(s)',
        'dropped 1 brief or unsure track(s)',
    ]


def test_folders_of_frames_are_clips_and_numbered_clips_are_not_frames(tmp_path):
    for name in ('wave/1', 'wave/2', 'kick/1'):
        openpose(tmp_path / 'raw' / name)
    for i in (1, 2):
        dump(tmp_path / 'raw' / 'kick' / f'take_{i}.json', PAIR[0] + i / 100)
    assert len(list_clips(tmp_path / 'raw')) == 5
    summary = prepare_folder(tmp_path / 'raw', tmp_path / 'out', layout='coco17')
    assert (summary.classes, summary.bodies) == ({'kick': 3, 'wave': 2}, {1: 2, 2: 3})
    assert "kick/1/a/clip and 2 more: ignored the keys 'version'" in summary.notes


def test_named_joints_need_no_layout(tmp_path):
    """A tail of four points, in the file's own order."""
    header = [f'{joint}_{axis}' for joint in ('tip', 'base', 'snout', 'middle') for axis in 'xy']
    for i in range(8):
        (folder := tmp_path / 'raw' / 'ab'[i % 2] / str(i)).mkdir(parents=True)
        table(
            folder,
            header,
            *np.array([[90, 9], [30, 9], [5, 9], [60, 9]]).ravel() + RNG.random((5, 8)),
        )
    prepare_folder(tmp_path / 'raw', tmp_path / 'out')
    layout = get_layout(pickle.loads((tmp_path / 'out/clips.pkl').read_bytes())['layout'])
    bones = {frozenset(bone) for bone in layout.joints.items() if bone[1]}
    assert bones == set(map(frozenset, [('snout', 'base'), ('base', 'middle'), ('middle', 'tip')]))


def test_stgcns_arrays(tmp_path):
    (raw := tmp_path / 'raw').mkdir()
    for part, count in (('train', 4), ('val', 2)):
        np.save(raw / f'{part}_data.npy', np.stack([PAIR.transpose(3, 1, 2, 0)] * count))
        (raw / f'{part}_label.pkl').write_bytes(
            pickle.dumps((['x'] * count, [0, 1] * (count // 2)))
        )
    assert prepare_folder(raw, tmp_path / 'out', layout='coco17').splits['test'] == 2
    clip = pickle.loads((tmp_path / 'out/clips.pkl').read_bytes())['annotations'][1]
    np.testing.assert_allclose(clip['keypoint'], PAIR[..., :2], rtol=1e-5)
    (raw / 'val_label.pkl').write_bytes(pickle.dumps(MakesFile(tmp_path / 'marker')))
    with pytest.raises(InputError, match=r'val_label\.pkl: .*could run code'):
        prepare_folder(raw, tmp_path / 'out', layout='coco17')
    assert not (tmp_path / 'marker').exists()


@pytest.mark.parametrize(
    ('name', 'layout', 'shape', 'first'),
    [
        ('alphapose/alphapose-results.json', None, (1, 1234, 26, 3), 140.29213),
        ('mmpose/results_test.json', None, (6, 1, 133, 3), 78.15405),
        ('mediapipe/wide.csv', None, (1, 176, 33, 4), 0.4910227),
        ('mediapipe/long.csv', None, (1, 299, 33, 2), 0.1818656),
        ('deeplabcut', None, (1, 430, 3, 3), 475.82782),
        ('sleap', None, (1, 1, 2, 3), 205.93005),
        ('ultralytics/image0.txt', None, (2, 1, 17, 3), 0),
        ('kinect/clean_1.csv', 'ntu25', (1, 90, 25, 3), 0.0100941),
    ],
)
def test_real_files(pose_tools, name, layout, shape, first):
    clip = read_clip(pose_tools / name, layout)
    assert clip.shape == shape and clip[0, 0, 0, 0] == pytest.approx(first)


@pytest.mark.parametrize('name', ['clock_wraps_1', 'clock_wraps_2', 'bad_last_row_1', 'spikes_2'])
def test_real_kinect_files_keep_their_order_and_lose_a_corrupt_row(pose_tools, name):
    rows = np.loadtxt(path := pose_tools / 'kinect' / f'{name}.csv')[
        : None if 'clock' in name else -1
    ]
    expected = rows[:, 1:].reshape(1, -1, 25, 4)[..., 1:].astype(np.float32)
    np.testing.assert_array_equal(read_clip(path, 'ntu25'), expected)


@pytest.mark.parametrize(('name', 'bodies'), [('balancing', 1), ('two_people', 2)])
def test_real_openpose_people_keep_their_slots_without_the_ghost(pose_tools, name, bodies):
    clip = read_clip(pose_tools / 'openpose' / name, 'openpose25b')
    assert clip.shape == (bodies, 100, 25, 3)
    middles = np.ma.masked_equal(clip[..., 0], 0).mean(axis=2)
    assert (
        middles[0].min() > 400
        and (middles[1:] < 100).all()
        and clip[1:, ..., 2].sum() >= 1900 * (bodies - 1)
    )


def test_real_mmpose_names_give_the_layout(pose_tools):
    clip = read_clip(pose_tools / 'mmpose' / 'results_demo.json', 'h36m17')
    assert clip.shape[1:] == (5, 17, 3) and len(clip) >= 15
