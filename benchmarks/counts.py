"""Count what a GPU would do in a training step, with no GPU, and estimate the time from that.

The step runs on meta tensors: forward and backward, at batch 64, with 22 % two-body clips. Views
are free. An operation's bytes are those of its inputs and outputs, as if there were no cache.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from functorch.compile import make_boxed_func, min_cut_rematerialization_partition
from mmaction.registry import MODELS
from torch import Tensor
from torch._dynamo.backends.common import aot_autograd
from torch._guards import detect_fake_mode
from torch._inductor.debug import DebugContext
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.graph import GraphLowering
from torch._inductor.scheduler import Scheduler
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mmaff_ext.models.recognizer import Network
from mmaff_ext.ops import Bodies, gpu

from .clips import TWO_BODY_SHARE
from .contenders import PLAIN, Case, make_config
from .results import OURS

#: Seconds to start an operation from Python, and bytes a second of each card.
_LAUNCH, _BANDWIDTHS = 12e-6, {'H100': 2.6e12, 'RTX 4090': 0.85e12}
_NO_KERNEL = ('empty', 'new_empty', '_unsafe_view', 'promote_types')


class Counts(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: Counter[str] = Counter()
        self.bytes: Counter[str] = Counter()

    def add(self, name: str, *values: Any) -> None:
        tensors = [x for x in tree_leaves(values) if isinstance(x, Tensor)]
        self.calls[name] += 1
        self.bytes[name] += sum(min(x.nbytes, x.untyped_storage().nbytes()) for x in tensors)

    def __torch_dispatch__(self, op: Any, _: Any, args: tuple = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if not (op.is_view or op.__name__.startswith(_NO_KERNEL)):
            self.add(op.overloadpacket.__name__, args, result)
        return result


def _model_and_clips(contender: str) -> tuple[Any, Tensor]:
    case = Case(batch=64, precision='bfloat16')
    clips = torch.ones(case.batch, case.slots, case.frames, case.joints, 3)
    clips[round(case.batch * TWO_BODY_SHARE) :, 1] = 0
    return MODELS.build(make_config(case, contender).model), clips


def count_step(contender: str, triton: bool = False) -> Counts:
    (model, clips), counts = _model_and_clips(contender), Counts()
    model.to('meta')
    inputs, bodies = clips.to('meta')[:, None], Bodies.distinct(clips).to(torch.device('meta'))

    def launcher(kernel: Any, _: Any) -> Callable[..., None]:
        name = f'{kernel.__module__.rpartition(".")[2]}.{kernel.__name__}'
        return lambda *arguments, **_: counts.add(name, arguments)

    with ExitStack() as stack:
        stack.enter_context(patch('torch.autocast', lambda *a, **k: nullcontext()))
        if triton:
            stack.enter_context(patch.object(gpu, 'supports', lambda _: True))
            stack.enter_context(patch('triton.JITFunction.__getitem__', launcher))
        with counts:
            model.extract_feat(inputs, bodies=bodies)[0].sum().backward()
    return counts


def count_compiled_step() -> Counts:
    """As Inductor fuses it for a CPU, which stands in for a GPU. No code is generated or run."""
    (model, clips), counts = _model_and_clips(OURS), Counts()

    def schedule(module: Any, inputs: list) -> Any:
        lowering = GraphLowering(module, inputs)
        with (
            V.set_fake_mode(detect_fake_mode(inputs)),
            V.set_graph_handler(lowering),
            DebugContext(),
        ):
            lowering.run(*inputs)
            for node in Scheduler(lowering.operations).nodes:
                if size := node.get_read_write_buffers_sizes():
                    counts.calls[type(node).__name__] += 1
                    counts.bytes[type(node).__name__] += size
        return make_boxed_func(module.forward)

    backend = aot_autograd(
        fw_compiler=schedule,
        partition_fn=min_cut_rematerialization_partition,
        decompositions=select_decomp_table(),
    )
    network = torch.compile(Network(model), backend=backend, dynamic=False, fullgraph=True)
    bodies = Bodies.distinct(clips)
    with FakeTensorMode(allow_non_fake_inputs=True):
        network(clips, bodies).sum().backward()
    return counts


def table_lines(details: bool) -> Iterator[str]:
    cards = ' | '.join(f'{card} memory, ms' for card in _BANDWIDTHS)
    yield f'| Estimates | Operations | GB | Host, ms | {cards} |\n|' + ' --- |' * 6
    rows = {
        'Plain, float32': count_step(PLAIN),
        "Ours, PyTorch's operations": count_step(OURS),
        'Ours, GPU kernels': count_step(OURS, triton=True),
        'Ours, compiled': count_compiled_step(),
    }
    for name, counts in rows.items():
        calls, size = counts.calls.total(), counts.bytes.total()
        seconds = calls * _LAUNCH, *(size / rate for rate in _BANDWIDTHS.values())
        times = ' | '.join(f'{1000 * s:.0f}' for s in seconds)
        yield f'| {name} | {calls:,} | {size / 1e9:.0f} | {times} |'
        for op, n in counts.calls.most_common() if details else ():
            yield f'| `{op}` | {n} | {counts.bytes[op] / 1e9:.2f} | | | |'


if __name__ == '__main__':
    parser = argparse.ArgumentParser(prog='python -m benchmarks.counts', description=__doc__)
    parser.add_argument('--details', action='store_true', help='add a row for each operation')
    print(*table_lines(parser.parse_args().details), sep='\n')
