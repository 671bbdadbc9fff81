"""CUDA graphs on a CPU: the same operations on the same memory, with no Python in between."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks.host_cost import IDLE_GRAPHS


def tensors_in(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


class Graph:
    def __init__(self):
        self.steps = []

    @torch.autocast('cpu', enabled=False)
    def replay(self):
        for op, args, kwargs, outputs in self.steps:
            for output, new in zip(outputs, tensors_in(op(*args, **kwargs)), strict=True):
                if output.untyped_storage() is not new.untyped_storage():
                    output.copy_(new)


class Capture(TorchDispatchMode):
    """As on a GPU, recording leaves every tensor as it was."""

    def __init__(self, graph, **_):
        super().__init__()
        self.graph, self.before = graph, {}

    def __torch_dispatch__(self, op, _, args=(), kwargs=None):
        for x in tensors_in((args, kwargs)):
            if (storage := x.untyped_storage()) not in self.before:
                self.before[storage] = storage.clone()
        result = op(*args, **(kwargs or {}))
        step = op, args, kwargs or {}, tensors_in(result)
        self.graph.steps.append(tree_map_only(torch.Tensor, lambda x: x.data, step))
        return result

    def __exit__(self, *error):
        super().__exit__(*error)
        for storage, earlier in self.before.items():
            storage.copy_(earlier)


STAND_INS = IDLE_GRAPHS | dict(CUDAGraph=Graph, graph=Capture)
