import multiprocessing
import pickle

import pytest
import torch

from mmaff_ext import InputError

from ..helpers import MakesFile, build_runner


@pytest.fixture
def checkpoint(tmp_path, ann_file):
    build_runner(tmp_path, ann_file=ann_file).train()
    return str(tmp_path / 'epoch_1.pth')


def test_mmengine_checkpoints_load_with_weights_only(checkpoint):
    history = torch.load(checkpoint, weights_only=True)['message_hub']['log_scalars']['train/loss']
    assert history.statistics('mean') > 0


class LooksUp:
    def __reduce__(self):
        return getattr, (torch.Tensor, '__init_subclass__')


def test_checkpoints_run_no_code(tmp_path, ann_file, checkpoint):
    marker, good = tmp_path / 'marker', torch.load(checkpoint, weights_only=True)
    for extra in (MakesFile(marker), LooksUp()):
        torch.save(good | {'extra': extra}, checkpoint)
        with pytest.raises(InputError, match=r'epoch_1\.pth: .*could run code'):
            build_runner(tmp_path, ann_file=ann_file, load_from=checkpoint).test()
    good['meta']['config'] = f'x = open({str(marker)!r}, "w").close()'
    torch.save(good, checkpoint)
    runner = build_runner(tmp_path, ann_file=ann_file, resume=True)
    runner.train()
    assert runner.epoch == 1 and not marker.exists()


@pytest.mark.parametrize(
    'other', [{'model.backbone.tff': 'none'}, {'model.cls_head.num_classes': 9}]
)
def test_weights_that_do_not_fit_only_fine_tune(tmp_path, ann_file, checkpoint, other):
    options = dict(ann_file=ann_file, load_from=checkpoint, **other)
    with pytest.raises(InputError, match=r'epoch_1\.pth: the weights do not fit'):
        build_runner(tmp_path, **options).test()
    with pytest.raises(InputError, match='do not fit'):
        build_runner(tmp_path, **options, resume=True).train()
    model = build_runner(tmp_path / 'tuned', **options).train()
    assert model.backbone.input_norm.num_batches_tracked == 4


def test_workers_end_with_the_run(tmp_path, ann_file):
    before = multiprocessing.active_children()
    runner = build_runner(tmp_path, ann_file=ann_file, **{'train_dataloader.num_workers': 2})
    runner.train()
    assert set(multiprocessing.active_children()) <= set(before)


def test_nan_scores_are_no_accuracy(tmp_path, ann_file):
    runner = build_runner(tmp_path, ann_file=ann_file)
    torch.nn.init.constant_(runner.model.cls_head.fc.bias, torch.nan)
    with pytest.raises(InputError, match='7 of 7 clips have NaN'):
        runner.test()


def test_a_cut_checkpoint_is_named(tmp_path, ann_file, checkpoint):
    with open(checkpoint, 'r+b') as file:
        file.truncate(5000)
    with pytest.raises(InputError, match=r'epoch_1\.pth: is cut'):
        build_runner(tmp_path, ann_file=ann_file, load_from=checkpoint).test()


def test_a_failed_write_keeps_the_old_checkpoint(tmp_path, ann_file, checkpoint):
    resource = pytest.importorskip('resource')
    runner = build_runner(tmp_path, ann_file=ann_file)
    assert runner.train_loop.epoch == 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(OSError, match='too large'):
            runner.save_checkpoint(
                str(tmp_path), 'epoch_1.pth', save_optimizer=False, save_param_scheduler=False
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 'optimizer' in torch.load(checkpoint, weights_only=True)
    assert not list(tmp_path.glob('.partial*'))


def test_a_dump_holds_each_clips_scores_once(tmp_path, ann_file):
    dump = tmp_path / 'new' / 'scores.pkl'
    evaluator = [dict(type='DumpResults', out_file_path=str(dump))]
    build_runner(tmp_path, ann_file=ann_file, test_evaluator=evaluator).test()
    samples = pickle.loads(dump.read_bytes())
    assert [s['pred_score'].untyped_storage().nbytes() for s in samples] == [120 * 4] * 7
