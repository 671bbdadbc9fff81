"""The whole job on a small synthetic set."""

from pathlib import Path
from typing import Any

from ...datasets.synthetic import MOTIONS, write_synthetic_set
from ...files import StrPath
from ..prepare.functions import prepare_ntu
from .training import run_benchmark

_EPOCHS = 14
#: The real networks on short clips, with a learning rate to suit fewer than a hundred steps.
_OPTIONS = {
    'model.cls_head.num_classes': len(MOTIONS),
    'class_names': list(MOTIONS),
    'optim_wrapper.optimizer.lr': 0.4,
    'train_cfg.val_interval': _EPOCHS,
    'default_hooks.checkpoint.interval': _EPOCHS // 2,
    **{
        f'{part}_dataloader.{key}': value
        for part in ('train', 'val', 'test')
        for key, value in (('dataset.pipeline.1.num_frames', 16), ('num_workers', 0))
    },
}


def run_demo(work_dir: StrPath = 'work_dirs/demo') -> dict[str, Any]:
    """Write synthetic NTU files, prepare them, and train, test and fuse the three streams."""
    skeletons, ann_file = Path(work_dir, 'synthetic'), Path(work_dir, 'synthetic.pkl')
    write_synthetic_set(skeletons)
    prepare_ntu('ntu60', skeletons, ann_file)
    return run_benchmark(
        'ntu60_xsub',
        ann_file=ann_file,
        work_dir=work_dir,
        nproc=1,
        epochs=_EPOCHS,
        batch_size=8,
        cfg_options=_OPTIONS,
    )
