"""A seeded split that gives each class its share of test clips, and keeps groups whole."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping


def choose_test_clips(
    labels: Mapping[str, Hashable], groups: Mapping[str, Hashable], share: float, seed: int
) -> set[str]:
    """The names to test on. Every class keeps a training clip.

    Groups are offered in random order. One is taken if it brings the test clips of its classes
    nearer to their ``share``. Then the smallest groups bring the classes that are not yet tested.
    """
    members: dict[Hashable, list[str]] = defaultdict(list)
    for name in sorted(labels):
        members[groups[name]].append(name)
    order = list(members.values())
    random.Random(seed).shuffle(order)
    total = Counter(labels.values())
    tested: Counter[Hashable] = Counter()
    test: set[str] = set()
    for turn, names in enumerate([*order, *sorted(order, key=len)]):
        if names[0] in test:
            continue
        counts = Counter(labels[name] for name in names)
        if any(tested[label] + count == total[label] for label, count in counts.items()):
            continue
        # The change in the sum of squared distances from the share.
        change = sum(
            count * (2 * (tested[label] - share * total[label]) + count) / total[label]
            for label, count in counts.items()
        )
        if change < 0 or (turn >= len(order) and not all(tested[label] for label in counts)):
            tested += counts
            test.update(names)
    return test
