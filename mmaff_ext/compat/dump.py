"""Faults in what ``test.py --dump`` writes."""

import pickle
from collections.abc import Sequence
from typing import Any

from mmaction.registry import METRICS
from mmengine import evaluator
from mmengine.logging import print_log
from torch import Tensor

from ..files import replacing

#: MMEngine's name for gathering results through the process group, which gloo does too. Its
#: default goes through ``.dist_test/`` in the current folder, which nodes may not share.
THROUGH_PROCESS_GROUP = 'gpu'


def _copied(x: Any) -> Any:
    if isinstance(x, dict):
        return {key: _copied(value) for key, value in x.items()}
    return x.clone() if isinstance(x, Tensor) else x


@METRICS.register_module()
class DumpResults(evaluator.DumpResults):
    """Takes the place of MMEngine's class of this name in MMAction2's scope; same file format."""

    default_prefix = 'dump'  # or MMEngine warns that there is none

    def __init__(
        self, out_file_path: str, collect_device: str = 'cpu', collect_dir: str | None = None
    ) -> None:
        if collect_device == 'cpu' and collect_dir is None:
            collect_device = THROUGH_PROCESS_GROUP
        super().__init__(out_file_path, collect_device, collect_dir)

    def process(self, data_batch: Any, predictions: Sequence[Any]) -> None:
        """On a CPU each clip's scores are a view, and pickle would store its whole batch."""
        super().process(data_batch, [_copied(prediction) for prediction in predictions])

    def compute_metrics(self, results: list) -> dict:
        """A kill during the write leaves half a dump."""
        if '://' in self.out_file_path:
            return super().compute_metrics(results)
        with replacing(self.out_file_path) as partial, partial.open('wb') as file:
            pickle.dump(results, file)
        print_log(f'Scores are in {self.out_file_path}', logger='current')
        return {}
