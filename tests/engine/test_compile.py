"""``compile=True``. Here the graphs that a compiler is given run as they are."""

import os

import torch
from functorch.compile import make_boxed_func
from torch import multiprocessing
from torch._dynamo.backends.common import aot_autograd

from mmaff_ext.engine.hooks.shortcut import COMPILED_SIZES
from mmaff_ext.ops import Bodies

from ..helpers import build_runner, free_port, write_annotations


def train_both_ways(rank, folder, processes, port):
    place = dict(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE=processes, MASTER_PORT=port)
    os.environ.update({key: str(x) for key, x in place.items()}, MASTER_ADDR='127.0.0.1')
    options = {'model.backbone.widths': [16], 'train_cfg.max_epochs': 7, 'randomness.seed': 1}
    options |= {'ann_file': str(folder / 'clips.pkl'), 'train_cfg.val_interval': 7}
    options |= {'device': 'cpu', 'launcher': 'pytorch' if processes > 1 else 'none'}
    graphs, models = [], []

    def record(graph, inputs):
        graphs.append(graph)
        return make_boxed_func(graph.forward)

    torch._dynamo.register_backend(aot_autograd(fw_compiler=record), name='recording')
    for name, compile in (('eager', False), ('compiled', {'backend': 'recording'})):
        runner = build_runner(folder / name, compile=compile, **options)
        runner.train()
        models.append(runner.bare_model)
    assert len(graphs) == 2  # one each way, though the rate and the norms' momenta changed
    torch.testing.assert_close(*(model.state_dict() for model in models), atol=1e-4, rtol=1e-4)


def test_it_trains_the_same_weights_in_two_processes(tmp_path):
    def one_body(clips):
        for clip in clips:
            clip['keypoint'] = clip['keypoint'][:1]

    write_annotations(tmp_path / 'clips.pkl', train=16, edit=one_body)
    multiprocessing.spawn(train_both_ways, (tmp_path, 2, free_port()), nprocs=2)


def test_an_epoch_of_ntu_has_at_most_four_sizes():
    """63,026 clips in batches of 64, with two people in 22 % of them."""
    present = torch.stack([torch.ones(984, 64), torch.rand(984, 64) < 0.22], dim=2)
    sizes = {len(Bodies.distinct(x[..., None]).padded(COMPILED_SIZES).rows) for x in present}
    assert sizes <= {72, 80, 88, 96}
