import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import run_benchmark
from mmaff_ext.checkpoints import read_checkpoint

from ..helpers import write_annotations


def test_each_stream_starts_from_its_own_with_other_classes_and_joints(tmp_path, capsys, work_dir):
    def to_20_joints(clips):
        for clip in clips:
            clip['keypoint'] = clip['keypoint'][:1, :, :20]

    options = {
        'optim_wrapper.optimizer.lr': 0,
        'train_dataloader.dataset.split': 'xsub_train',
        'val_dataloader.dataset.split': 'xsub_val',
        'test_dataloader.dataset.split': 'xsub_val',
        **{f'{part}_dataloader.num_workers': 0 for part in ('train', 'val', 'test')},
    }
    ann_file = write_annotations(tmp_path / 'clips.pkl', edit=to_20_joints)
    settings = dict(ann_file=ann_file, work_dir=tmp_path / 'run', epochs=1, batch_size=4)
    run_benchmark('utd_mhad', init=work_dir, cfg_options=options, **settings)
    said = capsys.readouterr().err
    assert said.count('keeps the rows of 1 of 27') == said.count('another layout') == 3
    for stream in ('joint', 'bone', 'limb'):
        before = read_checkpoint(work_dir / stream / 'epoch_8.pth').weights
        after = read_checkpoint(tmp_path / 'run' / stream / 'epoch_1.pth').weights
        for key in ('backbone.blocks.1.sagc.theta.weight', 'neck.taff.ta.skip.weight'):
            assert torch.equal(before[key], after[key])
        assert after['cls_head.fc.weight'].shape == (27, 16)
    with pytest.raises(InputError, match='differs in load_from'):
        run_benchmark('utd_mhad', init=work_dir / 'bone', cfg_options=options, **settings)
