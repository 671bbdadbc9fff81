"""Synthetic clips with the shapes of NTU-120's."""

import math
import pickle
from pathlib import Path

import numpy as np

TWO_BODY_SHARE = 0.22  # 26 of NTU-120's classes


def make_clips(count: int, joints: int = 25, pairs: float = TWO_BODY_SHARE) -> list[dict]:
    """Random clips of 50 to 119 frames, with the two-body ones spread evenly."""
    rng = np.random.default_rng(0)
    clips = []
    for i in range(count):
        bodies = 1 + math.ceil((i + 1) * pairs) - math.ceil(i * pairs)
        frames = int(rng.integers(50, 120))
        keypoint = rng.random((bodies, frames, joints, 3), np.float32)
        clips.append(dict(frame_dir=f'c{i}', label=i % 120, keypoint=keypoint, total_frames=frames))
    return clips


def repeated(clips: list[dict], count: int) -> list[dict]:
    """Under new names. They share their arrays, in a pickle too."""
    return [{**clips[i % len(clips)], 'frame_dir': f'c{i}'} for i in range(count)]


def write_annotations(path: Path, clips: list[dict]) -> None:
    """The clips in order, the first 55 % for training, as in NTU-120 X-Sub."""
    names = [clip['frame_dir'] for clip in clips]
    cut = math.ceil(0.55 * len(names))
    split = {'xsub_train': names[:cut], 'xsub_val': names[cut:]}
    with path.open('wb') as file:
        pickle.dump({'split': split, 'annotations': clips}, file, protocol=4)


def skeleton_text(keypoint: np.ndarray) -> str:
    """A ``.skeleton`` file whose other fields have NTU's seven digits too."""
    rng = np.random.default_rng(0)
    lines = [str(keypoint.shape[1])]
    for frame in keypoint.swapaxes(0, 1):
        lines.append(str(len(frame)))
        for body, joints in enumerate(frame):
            lines += [f'7205759403793110{body} 0 1 1 1 1 0 0.02764709 0.05745083 2', '25']
            fields = np.hstack([joints, rng.random((25, 4)) * 1000, rng.random((25, 4)) - 0.5])
            lines += [' '.join(f'{x:.7g}' for x in row) + ' 2' for row in fields.tolist()]
    return '\n'.join(lines) + '\n'
