import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.dataset import Compose
from scipy.spatial.transform import Rotation

from mmaff_ext import InputError
from mmaff_ext.datasets import (
    CenterSkeleton,
    CropResizeFrames,
    PadBodies,
    RandomRotateSkeleton,
    SkeletonStream,
    set_input,
)
from mmaff_ext.skeleton import get_layout

from ..helpers import load_config


def apply(transform, keypoint):
    return transform(dict(keypoint=keypoint))['keypoint']


@pytest.mark.parametrize('stream', ['joint', 'bone', 'limb', 'joint_motion', 'bone_motion'])
def test_streams_are_the_authors(shared, stream):
    arrays = np.load(shared / 'reference' / 'streams.npz')
    cfg = load_config()
    set_input(cfg, stream=stream)
    steps = cfg.test_dataloader.dataset.pipeline
    pipeline = Compose([step for step in steps if step.type != 'CenterSkeleton'])
    for x, frames, expected in zip(arrays['x'], arrays['num_frames'], arrays[stream], strict=True):
        keypoint = x[:frames].reshape(frames, 2, 25, 3).swapaxes(0, 1)
        found = pipeline(dict(keypoint=keypoint))['inputs'][0].permute(3, 1, 2, 0)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_centring_uses_the_first_actors_first_frame_and_keeps_absence():
    keypoint = np.random.randn(2, 5, 25, 3).astype(np.float16)
    keypoint[0, :2] = keypoint[1, 4] = 0
    original = keypoint.copy()
    expected = keypoint.astype(np.float32) - keypoint[0, 2, 1]
    expected[0, :2] = expected[1, 4] = 0
    np.testing.assert_array_equal(apply(CenterSkeleton(), keypoint), expected)
    np.testing.assert_array_equal(keypoint, original)


@given(st.integers(1, 300))
def test_resizing_is_torchs_linear_interpolation(frames):
    keypoint = np.random.randn(1, frames, 2, 3).astype(np.float32)
    margin = frames // 40
    crop = torch.from_numpy(keypoint[:, margin : frames - margin]).flatten(2).mT
    expected = torch.nn.functional.interpolate(crop, 64, mode='linear').mT.view(1, 64, 2, 3)
    np.testing.assert_allclose(apply(CropResizeFrames(), keypoint), expected, atol=1e-6)


@pytest.mark.parametrize(('frames', 'shortest'), [(30, 30), (100, 64), (200, 100)])
def test_training_crops_cover_their_range(frames, shortest):
    ramp = np.arange(1, frames + 1).reshape(1, -1, 1, 1)
    crops = (
        np.array([apply(CropResizeFrames(ratio=(0.5, 1)), ramp).ravel() for _ in range(3000)]) - 1
    )
    lengths = np.round((crops[:, 40] - crops[:, 8]) * 2)
    assert lengths.min() == shortest and lengths.max() >= frames - 1
    before, after = np.floor(crops[:, 0] + 1e-3), frames - 1 - np.ceil(crops[:, -1] - 1e-3)
    spare = (frames - lengths).mean()
    assert (before.mean(), after.mean()) == pytest.approx((spare / 2, spare / 2), abs=1.5)
    assert before.max() >= 0.9 * (frames - shortest) <= after.max()


def test_one_rotation_for_the_whole_clip():
    keypoint = np.random.randn(2, 4, 25, 3)
    np.random.seed(1)
    turn = Rotation.from_euler('xyz', np.random.uniform(-0.3, 0.3, 3)).as_matrix()  # Rz Ry Rx
    np.random.seed(1)
    np.testing.assert_allclose(
        apply(RandomRotateSkeleton(), keypoint), keypoint @ turn.T, atol=1e-6
    )


def test_padding_bodies():
    one = np.ones((1, 4, 25, 3))
    assert apply(PadBodies(), one).sum(axis=(2, 3, 4)).tolist() == [[300, 0]]
    assert apply(PadBodies(fill='copy'), one).sum(axis=(2, 3, 4)).tolist() == [[300, 300]]
    with pytest.raises(InputError, match='has 3 bodies'):
        apply(PadBodies(), one.repeat(3, axis=0))


def test_a_list_of_one_ratio_crops_the_centre():
    keypoint = np.random.randn(1, 200, 2, 3)
    expected = apply(CropResizeFrames(ratio=0.95), keypoint)
    np.testing.assert_array_equal(apply(CropResizeFrames(ratio=[0.95]), keypoint), expected)


@pytest.mark.parametrize('layout', ['ntu25', 'ntu25:xyzc'])
def test_a_turn_is_about_the_bodys_long_axis_wherever_that_points(layout):
    upright = np.random.randn(1, 30, 25, 3) * [0.02, 1, 0.01] + np.random.randn(1, 30, 1, 3) * 9
    tilt = Rotation.random(random_state=1)
    clip = (upright @ tilt.as_matrix().T).astype(np.float32)
    clip = np.concatenate([clip, np.full_like(clip[..., :1], 0.5)], -1) if ':' in layout else clip
    clip[0, 0] = clip[0, 1, 3] = np.nan
    transform, angles = RandomRotateSkeleton(0, layout, max_turn=0.6), []
    for _ in range(100):
        turned = apply(transform, clip)
        assert (np.isnan(turned) == np.isnan(clip)).all()
        assert (turned[0, 2:, :, 3:] == 0.5).all()
        after, before = (x[0, 2:, :, :3].reshape(-1, 3) for x in (turned, clip))
        x, y, z = tilt.inv().apply(Rotation.align_vectors(after, before)[0].as_rotvec())
        assert max(abs(x), abs(z)) < 0.005
        angles.append(y)
    assert -0.601 < min(angles) < -0.5 < 0.5 < max(angles) < 0.601


@pytest.mark.parametrize('follow', [False, True])
def test_wide_streams_are_the_others_side_by_side(follow):
    clip = np.random.randn(2, 6, 25, 3)
    clip[0, 2, 5] = np.nan

    def stream(name, x=clip, **options):
        return apply(SkeletonStream(name, follow=follow, **options), x)

    parts = [stream(name) for name in ('joint', 'bone', 'joint_motion', 'bone_motion')]
    np.testing.assert_array_equal(stream('all'), np.concatenate(parts, -1))
    kept = get_layout('ntu25').limb_joints
    bones = stream('bone', clip[:, :, kept], layout='ntu25_limb')
    expected = np.concatenate([parts[0][:, :, kept], bones, stream('limb')], -1)
    np.testing.assert_array_equal(stream('limb', positions=True), expected)
