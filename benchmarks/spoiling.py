"""How a model answers on real test clips that are spoiled as recorders and users spoil them.

Run it on a finished work directory, and the annotation file that it was trained on.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from mmaff_ext.apis import Predictor, load_predictor
from mmaff_ext.datasets import as_clip
from mmaff_ext.datasets.annotation_file import joints_of, read_annotations
from mmaff_ext.skeleton import Layout

type Spoiling = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _spike(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sixty metres are about 35 body heights."""
    start, joint = rng.integers(max(clip.shape[1] - 2, 1)), rng.integers(clip.shape[2])
    height = np.nanmax(np.nanmax(clip[0, start], axis=0) - np.nanmin(clip[0, start], axis=0))
    clip[0, start : start + 3, joint, 0] += 35 * height
    return clip


def _lost(value: float) -> Spoiling:
    def spoil(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        clip[rng.random(clip.shape[:3]) < 0.03] = value
        return clip

    return spoil


def _flip(clip: np.ndarray, _: np.random.Generator) -> np.ndarray:
    clip[..., 1] = np.nanmax(clip[..., 1]) + np.nanmin(clip[..., 1]) - clip[..., 1]
    return clip


def spoilings(layout: Layout) -> Iterator[tuple[str, Spoiling]]:
    yield 'None', lambda clip, _: clip
    yield 'One joint at 60 m for three frames', _spike
    yield '3 % of joints at -1', _lost(-1)
    yield '3 % of joints at 0', _lost(0)
    yield 'y flipped', _flip
    yield 'Joints in a random order', lambda clip, rng: clip[:, :, rng.permutation(len(layout))]
    yield 'Joints sorted by name', lambda clip, _: clip[:, :, np.argsort(list(layout.joints))]
    if layout.dims == 3:
        yield 'Millimetres', lambda clip, _: clip * 1000
        yield 'y and z swapped', lambda clip, _: clip[..., [0, 2, 1]]
    else:
        yield 'Divided by 1920 and 1080', lambda clip, _: clip / (1920, 1080)


def shares(model: Predictor, clips: list[np.ndarray], labels: list[int]) -> tuple[float, ...]:
    """Those of right answers, wrong ones and none, and of wrong ones without the check."""
    found = model.predict_batch([as_clip(clip, model.layout, axes='MTVC') for clip in clips])
    unanswered = np.array([prediction.label is None for prediction in found])
    right = np.array([prediction.probabilities.argmax() for prediction in found]) == labels
    return tuple(
        float(x.mean()) for x in (right & ~unanswered, ~right & ~unanswered, unanswered, ~right)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks.spoiling', description=__doc__)
    parser.add_argument('model')
    parser.add_argument('ann_file')
    parser.add_argument('--split', default='test', help='default: %(default)s')
    args = parser.parse_args()
    model, data = load_predictor(args.model), read_annotations(args.ann_file)
    names = set(data['split'][args.split])
    entries = [entry for entry in data['annotations'] if entry['frame_dir'] in names]
    print('| Spoiling | Right | Wrong | No answer | Wrong without the check |\n|' + ' --- |' * 5)
    for name, spoil in spoilings(model.layout):
        rng = np.random.default_rng(0)
        clips = [spoil(joints_of(entry, model.layout).copy(), rng) for entry in entries]
        figures = shares(model, clips, [entry['label'] for entry in entries])
        print(f'| {name} |', *(f'{100 * share:.1f} |' for share in figures), flush=True)


if __name__ == '__main__':
    main()
