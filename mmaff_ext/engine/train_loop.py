"""Going on from a checkpoint that was taken within an epoch."""

from collections.abc import Sequence

from mmaction.registry import LOOPS
from mmengine.runner import EpochBasedTrainLoop


@LOOPS.register_module()
class ResumingTrainLoop(EpochBasedTrainLoop):
    """MMEngine's loop trains on the first batches of such an epoch a second time."""

    def run_iter(self, idx: int, data_batch: Sequence[dict]) -> None:
        if self.epoch * len(self.dataloader) + idx >= self.iter:
            super().run_iter(idx, data_batch)


def resuming(loop: dict) -> dict:
    """A ``train_cfg``, with this loop in the place of MMEngine's."""
    if loop.get('type') == 'EpochBasedTrainLoop' or ('type' not in loop and loop.get('by_epoch')):
        options = {key: value for key, value in loop.items() if key != 'by_epoch'}
        return {**options, 'type': 'mmaction.ResumingTrainLoop'}
    return loop
