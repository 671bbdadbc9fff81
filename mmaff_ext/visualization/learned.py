"""What a stream's blocks have learned, as plain data for the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models import BlockView
from ..skeleton import Layout
from .pose import upright


@dataclass(frozen=True)
class Learned:
    """One stream on a number of test ``clips``.

    Args:
        joints, parents: The stream's skeleton.
        pose: (V, 2), a typical pose to draw on.
        topologies: (blocks, V, V): beta * Q + A, summed over subsets and averaged otherwise.
        gates: For each block the 5th percentile, mean and 95th percentile of TFF's gate over
            bodies; none if the model has no TFF.
    """

    clips: int
    joints: list[str]
    parents: list[int]
    pose: list[list[float]]
    topologies: list[list[list[float]]]
    gates: list[list[float]]


def _typical_pose(clips: Sequence[np.ndarray], layout: Layout) -> np.ndarray:
    """The median of the first actors' poses from the front, each centred and of height 1."""
    layout = layout.with_channels(layout.channels[: layout.dims])  # confidences may be kept apart
    poses = np.concatenate([clip[0, :: clip.shape[1] // 8 + 1, :, : layout.dims] for clip in clips])
    points = np.ma.masked_invalid(upright(poses, layout)[..., :2])
    points -= np.ma.median(points, axis=1, keepdims=True)
    points /= np.ma.ptp(points, axis=1).max(axis=1)[:, None, None]
    return np.ma.median(points, axis=0).filled(0)


def summarize_blocks(
    blocks: Sequence[BlockView], clips: Sequence[np.ndarray], body: Layout, stream: Layout
) -> Learned:
    """Summarise ``blocks`` of a ``stream`` layout, seen on raw ``clips`` of a ``body`` layout."""
    if clips[0].shape[2] == len(body) and set(stream.joints) <= set(body.joints):
        pose = _typical_pose(clips, body)[[body.index(joint) for joint in stream.joints]]
    else:  # a user's transform has changed the joints, so they are put on a circle
        angles = np.linspace(0, 2 * np.pi, len(stream), endpoint=False)
        pose = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    gates = [block.gate for block in blocks if block.gate is not None]
    return Learned(
        len(clips),
        list(stream.joints),
        stream.parents.tolist(),
        pose.round(3).tolist(),
        [block.topology.sum(axis=0, dtype=float).round(5).tolist() for block in blocks],
        [[float(x) for x in (np.quantile(m, 0.05), m.mean(), np.quantile(m, 0.95))] for m in gates],
    )
