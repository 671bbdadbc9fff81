"""Training curves from MMEngine's logs."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from .charts import Curve


def read_curves(folder: Path) -> tuple[Curve, Curve]:
    """The mean logged training loss, and the validation top-1, by epoch.

    A resumed run has a log for each start. Where they overlap, the later one counts.
    """
    losses: dict[int, dict[int, float]] = defaultdict(dict)
    accuracy = {}
    for log in sorted(folder.glob('*/vis_data/scalars.json')):
        for line in log.read_bytes().splitlines():
            try:
                record = json.loads(line)
            except ValueError:  # a kill can cut a line
                continue
            if 'loss' in record and 'epoch' in record:
                losses[record['epoch']][record['step']] = record['loss']
            elif 'acc/top1' in record:
                accuracy[record['step']] = record['acc/top1']
    loss = [(epoch, fmean(steps.values())) for epoch, steps in losses.items()]
    return sorted(loss), sorted(accuracy.items())
