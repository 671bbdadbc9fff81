"""One preprocessing for numpy clips, batches of tensors and exported graphs."""

from functools import cache

import numpy as np
import pytest
import torch
from mmaction.datasets.transforms import JointToBone, ToMotion
from mmengine.dataset import Compose

from mmaff_ext import InputError
from mmaff_ext.datasets import Preprocess, RandomMirrorSkeleton, RandomRotateSkeleton, set_input
from mmaff_ext.skeleton import STREAMS, get_layout

from ..helpers import load_config

PAPER, ANY = '_base_/paper', '_base_/any_skeleton'
CASES = [(PAPER, 'ntu25'), (PAPER, 'coco17'), (ANY, 'coco17'), (ANY, 'coco17:xy'), (ANY, 'utd20')]


@cache
def pipeline(base, layout, stream):
    cfg = load_config(base)
    set_input(cfg, layout=layout, stream=stream)
    return cfg.test_pipeline


def clip(layout, bodies=2, frames=50, missing=0.1):
    layout = get_layout(layout)
    x = np.random.uniform(0.1, 1, (bodies, frames, len(layout), len(layout.channels)))
    x[np.random.rand(*x.shape[:-1]) < missing] = np.nan
    return x.astype(np.float32)


@pytest.mark.parametrize('stream', STREAMS)
@pytest.mark.parametrize(('base', 'layout'), CASES)
def test_a_padded_batch_of_tensors_gives_what_the_loader_gives(base, layout, stream):
    clips = [clip(layout, *size) for size in ((2, 90), (1, 1), (1, 41), (2, 7))]
    clips[0][0, :5] = clips[0][1, 60:] = 0
    batch = torch.zeros(4, 2, 100, *clips[0].shape[2:])
    batch[2] = torch.nan
    for row, x in zip(batch, clips, strict=True):
        row[: len(x), 3 : 3 + x.shape[1]] = torch.from_numpy(x)
    before = batch.clone()
    steps = pipeline(base, layout, stream)
    expected = torch.cat([Compose(steps)(dict(keypoint=x))['inputs'] for x in clips])
    assert expected.isfinite().all() and expected[0].any()
    torch.testing.assert_close(Preprocess(steps)(batch), expected, atol=1e-5, rtol=0)
    np.testing.assert_allclose(Preprocess(steps)(batch.numpy()), expected, atol=1e-5)
    torch.testing.assert_close(batch, before, equal_nan=True)


@pytest.mark.parametrize(('base', 'layout'), [CASES[0], CASES[2]])
def test_one_exported_graph_takes_any_batch_and_length(base, layout):
    preprocess = Preprocess(pipeline(base, layout, 'joint'))

    class Module(torch.nn.Module):
        def forward(self, x):
            return preprocess(x)

    def batch(clips, frames):
        return torch.from_numpy(np.stack([clip(layout, 2, frames) for _ in range(clips)]))

    free = {0: torch.export.Dim('clips'), 2: torch.export.Dim('frames')}
    graph = torch.export.export(Module(), (batch(3, 10),), dynamic_shapes=[free]).module()
    x = batch(5, 130)
    torch.testing.assert_close(graph(x), preprocess(x))


@pytest.mark.parametrize('stream', STREAMS)
@pytest.mark.parametrize('layout', ['coco17', 'mediapipe33', 'utd20'])
def test_units_and_origin_change_nothing(layout, stream):
    preprocess, x = Preprocess(pipeline(ANY, layout, stream)), clip(layout)
    moved = x.copy()
    moved[..., : preprocess.layout.dims] = x[..., : preprocess.layout.dims] * 1000 + 640
    np.testing.assert_allclose(preprocess(moved), preprocess(x), atol=1e-4)


def test_the_joint_stream_follows_a_walk_and_the_limb_stream_keeps_it():
    still = clip('utd20', 1, 1, missing=0).repeat(64, axis=1)
    walk = still + np.linspace(0, 5, 64, dtype=np.float32)[:, None, None]
    joint, limb = (Preprocess(pipeline(ANY, 'utd20', stream)) for stream in ('joint', 'limb'))
    np.testing.assert_allclose(joint(walk), joint(still), atol=1e-5)
    assert limb(walk)[0, :-1, :, :3].min() > 0.01 and not limb(still).any()


@pytest.mark.parametrize('stream', STREAMS)
def test_every_way_to_say_missing_is_the_same(stream):
    preprocess, x = Preprocess(pipeline(ANY, 'coco17', stream)), clip('coco17')
    expected = preprocess(x)
    for filler in ([0, 0, 0], [500, -7, 0], [np.nan, 3, 0.9]):
        np.testing.assert_array_equal(preprocess(np.where(np.isnan(x), filler, x)), expected)


def test_a_3d_joint_at_the_origin_is_lost_unless_it_is_always_there():
    preprocess, x = Preprocess(pipeline(ANY, 'utd20', 'bone')), clip('utd20')
    np.testing.assert_array_equal(preprocess(np.nan_to_num(x)), preprocess(x))
    x = clip('utd20', missing=0)
    np.testing.assert_allclose(preprocess(x - x[:, :, 3:4]), preprocess(x), atol=1e-5)


def test_a_joint_that_is_never_seen_is_zero_and_so_are_its_bones():
    x = clip('coco17', missing=0)
    x[:, :, 7] = np.nan  # the left elbow; the wrist is 9
    for stream, zero in (('joint', [7]), ('bone', [7, 9])):
        found = Preprocess(pipeline(ANY, 'coco17', stream))(x)
        assert np.flatnonzero(~found.any(axis=(0, 1, 3))).tolist() == zero


def test_confidences_in_bones_and_motion_are_mmaction2s():
    x, layout = clip('coco17', missing=0), get_layout('coco17')
    bones = JointToBone('coco', 'bone')(dict(keypoint=x))['bone']
    np.testing.assert_allclose(STREAMS['bone'](x, layout)[:, :, :11], bones[:, :, :11])
    motion = ToMotion('coco')(dict(keypoint=x))['motion']
    np.testing.assert_allclose(STREAMS['joint_motion'](x, layout)[:, :-1], motion[:, :-1])


@pytest.mark.parametrize('layout', ['coco17', 'mediapipe33'])
def test_a_confidence_is_not_rotated(layout):
    x = clip(layout, missing=0)
    turned = RandomRotateSkeleton(layout=layout).apply(x)
    np.testing.assert_array_equal(turned[..., -1], x[..., -1])
    norms = [np.linalg.norm(points[..., :-1], axis=-1) for points in (turned, x)]
    np.testing.assert_allclose(*norms, rtol=1e-5)
    assert not np.allclose(turned, x)


def test_a_mirror_swaps_sides():
    x = clip('coco17')
    mirrored = RandomMirrorSkeleton(1, 'coco17').apply(x)
    np.testing.assert_array_equal(mirrored[:, :, [0, 9, 10]], x[:, :, [0, 10, 9]] * [-1, 1, 1])
    np.testing.assert_array_equal(RandomMirrorSkeleton(0, 'coco17').apply(x), x)


def test_a_clip_with_no_body_is_zeros():
    for base in (PAPER, ANY):
        assert not Preprocess(pipeline(base, 'ntu25', 'joint'))(np.zeros((1, 9, 25, 3))).any()


def test_only_this_packages_deterministic_steps_are_built():
    with pytest.raises(InputError, match="'DecordInit'"):
        Preprocess([dict(type='DecordInit')])
    with pytest.raises(InputError, match='random crop'):
        Preprocess([dict(type='CropResizeFrames', ratio=(0.5, 1))])
