"""Score a stream's events on a split's one-person clips, joined end to end as one person.

Run ``python -m benchmarks.events MODEL ANN_FILE``.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mmaff_ext.apis import ActionStream, load_predictor
from mmaff_ext.datasets import SkeletonDataset
from mmaff_ext.progress import track


def shuffled(labels: Sequence[int]) -> list[int]:
    """A random order in which neighbours differ in class for as long as they can."""
    left = np.random.default_rng(0).permutation(len(labels)).tolist()
    order = [left.pop()]
    while left:
        order.append(next((i for i in left if labels[i] != labels[order[-1]]), left[0]))
        left.remove(order[-1])
    return order


def without_leaps(clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each (T, V, 3) clip moved to begin where the one before it ended."""
    moved = [clips[0]]
    for clip in clips[1:]:
        moved.append(clip + np.nanmean(moved[-1][-1] - clip[0], axis=0))
    return moved


def score(stream: ActionStream, clips: Sequence[np.ndarray], labels: Sequence[int]) -> str:
    """An event is right if it has a clip's class, and over half of their union is shared."""
    frames = np.concatenate(clips)
    events = [e for pose in track(frames, 'frames', len(frames)) for e in stream.update({0: pose})]
    events += stream.close()
    lengths = [len(clip) for clip in clips]
    errors = [
        (abs(event.start - start), abs(event.end - end))
        for (start, end), label in zip(pairwise(np.cumsum([0, *lengths])), labels, strict=True)
        for event in events
        if event.label == label
        and 2 * (min(end, event.end) - max(start, event.start))
        > max(end, event.end) - min(start, event.start)
    ]
    found = np.full(len(frames), -1)
    for event in events:
        found[event.start : event.end] = event.label
    return (
        f'{len(events)} events, precision {len(errors) / max(len(events), 1):.1%}, '
        f'recall {len(errors) / len(clips):.1%}, median boundary error {np.median(errors):g}; '
        f'{np.mean(found == np.repeat(labels, lengths)):.1%} of {len(frames)} frames right, '
        f'{np.mean(found < 0):.1%} in no event'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('ann_file')
    parser.add_argument('--split', default='xsub_val')
    parser.add_argument('--threshold', type=float, default=0.5)
    args = parser.parse_args()

    model = load_predictor(args.model)
    dataset = SkeletonDataset(ann_file=args.ann_file, split=args.split, pipeline=[])
    samples = [dataset[i] for i in range(len(dataset))]
    samples = [sample for sample in samples if len(sample['keypoint']) == 1]
    samples = [samples[i] for i in shuffled([sample['label'] for sample in samples])]
    clips, labels = [s['keypoint'][0] for s in samples], [s['label'] for s in samples]
    right = model.probabilities(clips).argmax(axis=1) == labels
    print(f'{len(clips)} clips, one at a time: top-1 {right.mean():.1%}')
    for name, joined in (('as they are', clips), ('without leaps', without_leaps(clips))):
        stream = ActionStream(model, threshold=args.threshold)
        print(f'joined {name}: {score(stream, joined, labels)}')


if __name__ == '__main__':
    main()
