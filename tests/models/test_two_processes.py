"""The authors' training pass, in two processes that average their gradients."""

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from mmengine.model import MMDistributedDataParallel
from mmengine.optim import OptimWrapper
from torch import distributed, multiprocessing

from mmaff_ext.apis.importer.foreign_weights import normalize_names, source_names
from mmaff_ext.models import collate_clips

from ..apis.test_importer import imported, section


class KeepsGradients(OptimWrapper):
    def zero_grad(self):
        pass


def step(rank, folder, reference):
    torch.set_num_threads(1)
    arrays = np.load(reference)
    (folder / str(rank)).mkdir()
    model = imported(section(arrays, 'state/'), folder / str(rank))[0].double().train()
    distributed.init_process_group('gloo', f'file://{folder}/store', rank=rank, world_size=2)
    wrapped = MMDistributedDataParallel(module=model, broadcast_buffers=False)
    clips = torch.from_numpy(arrays['input']).permute(0, 4, 2, 3, 1)
    samples = [
        {'inputs': clip[None], 'data_samples': ActionDataSample().set_gt_label(int(label))}
        for clip, label in zip(clips, arrays['labels'], strict=True)
    ]
    batch = collate_clips(samples[::-1] if rank else samples)
    loss = wrapped.train_step(batch, KeepsGradients(torch.optim.SGD(model.parameters(), 0)))['loss']
    distributed.destroy_process_group()

    np.testing.assert_allclose(loss.item(), arrays['loss_train'], rtol=0, atol=1e-6)
    norms = {}
    for key, parameter in model.named_parameters():
        names = source_names(key, len(model.backbone.blocks))
        norms |= zip(names, (g.norm() for g in parameter.grad.chunk(len(names))), strict=True)
    expected = normalize_names(section(arrays, 'grad_norm/'))
    torch.testing.assert_close(norms, expected, rtol=0, atol=1e-6)


def test_each_process_gets_the_authors_loss_and_gradients(shared, tmp_path):
    multiprocessing.spawn(step, (tmp_path, shared / 'reference' / 'mmaff_limb.npz'), nprocs=2)
