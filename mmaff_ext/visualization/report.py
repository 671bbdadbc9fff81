"""One self-contained page about a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from .charts import Curve, heat_map, line_chart
from .learned import Learned

_HARDEST = 15
_LINKS = 6


def _classes(labels: np.ndarray, predicted: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """The confusion matrix's non-zero cells, over the classes that occur or are predicted."""
    shown = np.union1d(labels, predicted).tolist()
    rows = {
        label: dict(label=label, name=names[label], place=place, clips=0, right=0, mistakes=[])
        for place, label in enumerate(shown)
    }
    pairs, counts = np.unique(np.stack([labels, predicted], axis=1), axis=0, return_counts=True)
    cells = []
    for i in np.argsort(-counts, kind='stable'):
        (true, guess), count = (rows[label] for label in pairs[i]), int(counts[i])
        cells.append(dict(true=true, guess=guess, count=count))
        true['clips'] += count
        if true is guess:
            true['right'] = count
        else:
            true['mistakes'].append((guess['name'], count))
    tested = [row for row in rows.values() if row['clips']]
    ranked = sorted(tested, key=lambda row: row['right'] / row['clips'])
    hardest = [row for row in ranked[:_HARDEST] if row['mistakes']]
    return dict(rows=list(rows.values()), cells=cells, tested=tested, hardest=hardest)


def _topologies(learned: Learned) -> dict[str, Any]:
    """Each block's matrix, and its strongest links between joints that share no bone."""
    pose = np.array(learned.pose) * (1, -1)
    pose = (pose - (pose.min(axis=0) + pose.max(axis=0)) / 2) / (np.ptp(pose, axis=0).max() or 1)
    parents = learned.parents
    pairs = [
        (u, v) for u in range(len(pose)) for v in range(u) if parents[u] != v != u != parents[v]
    ]
    blocks = []
    for matrix in np.array(learned.topologies):
        links = [(u, v, max(matrix[u, v], matrix[v, u], key=abs)) for u, v in pairs]
        links = [link for link in sorted(links, key=lambda link: -abs(link[2]))[:_LINKS] if link[2]]
        blocks.append(dict(image=heat_map(matrix), largest=abs(matrix).max(), links=links))
    return dict(vars(learned), pose=(pose * 100).round(1).tolist(), blocks=blocks)


def render_report(
    title: str,
    results: Mapping[str, Any],
    *,
    class_names: Sequence[str],
    labels: np.ndarray,
    predicted: np.ndarray,
    curves: Mapping[str, tuple[Curve, Curve]],
    learned: Mapping[str, Learned],
) -> str:
    """The page's HTML. It has no script and loads nothing.

    Args:
        results: As ``fuse_dumps`` gives them.
        labels, predicted: Each test clip's true class, and the fusion's.
        curves: Each stream's loss and validation top-1.
    """
    loss, top1 = ({name: pair[i] for name, pair in curves.items() if pair[i]} for i in (0, 1))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters['percent'] = '{:.1%}'.format
    template = Path(__file__).with_name('report.html.jinja').read_text(encoding='utf-8')
    return environment.from_string(template).render(
        title=title,
        results=results,
        accuracy_chart=top1 and line_chart(top1, 'validation top-1', percent=True),
        loss_chart=loss and line_chart(loss, 'training loss'),
        classes=_classes(labels, predicted, class_names),
        streams={name: _topologies(stream) for name, stream in learned.items()},
    )
