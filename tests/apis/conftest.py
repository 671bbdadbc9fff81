import pytest

from mmaff_ext.apis import export_onnx, load_predictor, prepare_ntu, run_benchmark
from mmaff_ext.datasets.synthetic import write_synthetic_set

from ..helpers import TINY

#: The demo's motions, under names that a page, a picture or a terminal could mistake for markup.
NAMES = ['wave', '<script>alert(1)</script>', 'a $\\b$ & "c"', 'прыжок', '{{ 7 * 7 }}', 'high ten']
QUICK = {
    **TINY,
    'model.cls_head.num_classes': len(NAMES),
    'class_names': NAMES,
    'train_dataloader.batch_size': 8,
    'optim_wrapper.optimizer.lr': 1.6,
    'train_cfg.val_interval': 4,
    **{f'{part}_dataloader.dataset.pipeline.1.num_frames': 16 for part in ('train', 'val', 'test')},
}


@pytest.fixture(scope='session')
def clips(tmp_path_factory):
    """A folder of synthetic ``.skeleton`` files, with ``clips.pkl`` beside it."""
    folder = tmp_path_factory.mktemp('synthetic') / 'clips'
    write_synthetic_set(folder)
    prepare_ntu('ntu60', folder, folder.with_suffix('.pkl'))
    return folder


@pytest.fixture(scope='session')
def work_dir(clips):
    """A finished run of three tiny streams. Tests must not change it."""
    folder = clips.with_name('run')
    options = dict(ann_file=clips.with_suffix('.pkl'), work_dir=folder, cfg_options=QUICK)
    run_benchmark('ntu60_xsub', epochs=8, tensorboard=True, **options)
    return folder


@pytest.fixture(scope='session')
def model(work_dir):
    return load_predictor(work_dir)


@pytest.fixture(scope='session')
def export(work_dir):
    export_onnx(work_dir, work_dir.with_suffix('.onnx'))
    return work_dir.with_suffix('.onnx')
