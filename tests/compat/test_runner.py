import multiprocessing
import pickle

import pytest
import torch
from mmengine.logging import MessageHub

from mmaff_ext import InputError
from mmaff_ext.checkpoints import load_model
from mmaff_ext.compat.checkpoints import load_safely

from ..helpers import MakesFile, build_runner


@pytest.fixture
def checkpoint(tmp_path, ann_file):
    build_runner(tmp_path, ann_file=ann_file).train()
    return str(tmp_path / 'epoch_1.pth')


def test_mmengine_checkpoints_load_with_weights_only(tmp_path):
    hub = MessageHub('upstream')
    hub.update_scalar('train/loss', 0.5)
    torch.save({'message_hub': hub.state_dict()}, tmp_path / 'a.pth')
    history = load_safely(tmp_path / 'a.pth')['message_hub']['log_scalars']['train/loss']
    assert history.statistics('mean') == 0.5


def test_a_url_is_not_fetched(tmp_path):
    with pytest.raises(InputError, match='download it first'):
        load_safely((tmp_path / 'a.pth').as_uri())


class LooksUp:
    def __reduce__(self):
        return getattr, (torch.Tensor, '__init_subclass__')


def test_checkpoints_run_no_code(tmp_path, ann_file, checkpoint):
    marker, good = tmp_path / 'marker', torch.load(checkpoint, weights_only=True)
    for extra in (MakesFile(marker), LooksUp()):
        torch.save(good | {'extra': extra}, checkpoint)
        with pytest.raises(InputError, match=r'epoch_1\.pth: .*could run code'):
            build_runner(tmp_path, ann_file=ann_file, load_from=checkpoint).test()
    good['meta']['config'] = good['meta']['cfg'] = f'x = open({str(marker)!r}, "w").close()'
    torch.save(good, checkpoint)
    runner = build_runner(tmp_path, ann_file=ann_file, resume=True)
    runner.train()
    load_model(checkpoint)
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


def test_a_dump_holds_each_clips_scores_once(tmp_path, ann_file):
    dump = tmp_path / 'new' / 'scores.pkl'
    evaluator = [dict(type='DumpResults', out_file_path=str(dump))]
    build_runner(tmp_path, ann_file=ann_file, test_evaluator=evaluator).test()
    samples = pickle.loads(dump.read_bytes())
    assert [s['pred_score'].untyped_storage().nbytes() for s in samples] == [120 * 4] * 7
