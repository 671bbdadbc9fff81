"""Tracing a module to ONNX, without the work that the tracer leaves for every run."""

import io
import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
import torch
from onnx.utils import Extractor
from torch import nn

from .onnx_predictor import INPUT, OUTPUT, start_session

OPSET = 18


def _lerp(graph: Any, start: Any, end: Any, weight: Any) -> Any:
    """torch's translation computes it from both ends, and then picks one."""
    return graph.op('Add', start, graph.op('Mul', weight, graph.op('Sub', end, start)))


def _trace(module: nn.Module, example: np.ndarray) -> onnx.ModelProto:
    """With the TorchScript exporter: the newer one takes minutes over three streams."""
    file = io.BytesIO()
    torch.onnx.register_custom_op_symbolic('aten::lerp', _lerp, OPSET)
    try:
        # On an error, it would print the whole graph.
        with warnings.catch_warnings(), patch('torch._C._jit_onnx_log'):
            warnings.simplefilter('ignore')  # of size checks that it skips; the result is tested
            torch.onnx.export(
                module.eval(),
                (torch.from_numpy(example),),
                file,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=OPSET,
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_axes={INPUT: {0: 'clips', 1: 'bodies', 2: 'frames'}, OUTPUT: {0: 'clips'}},
            )
    finally:
        torch.onnx.unregister_custom_op_symbolic('aten::lerp', OPSET)
    return onnx.load_from_string(file.getvalue())


def _settle_reshapes(model: onnx.ModelProto, examples: Sequence[np.ndarray]) -> None:
    """Give a constant shape to each reshape in which only one size follows the input.

    The tracer computes each from its operands' sizes, in most of the graph's nodes.
    """
    reshapes = [node for node in model.graph.node if node.op_type == 'Reshape']
    names = [f'shape_{number}' for number in range(len(reshapes))]
    probe = deepcopy(model)
    for node, name in zip(reshapes, names, strict=True):
        probe.graph.node.append(onnx.helper.make_node('Shape', node.output, [name]))
        probe.graph.output.append(onnx.ValueInfoProto(name=name))
    session = start_session(probe.SerializeToString())
    runs = [session.run(names, {INPUT: example}) for example in examples]
    for node, name, *seen in zip(reshapes, names, *runs, strict=True):
        shape = np.where(np.ptp(seen, axis=0), -1, seen[0])
        if (shape == -1).sum() <= 1:
            node.input[1] = name
            model.graph.initializer.append(onnx.numpy_helper.from_array(shape, name))


def to_onnx(module: nn.Module, examples: Sequence[np.ndarray]) -> onnx.ModelProto:
    """The graph of a module on (N, M, T, V, C) inputs.

    Args:
        examples: Inputs that differ in every size that is to stay free.
    """
    model = _trace(module, examples[0])
    _settle_reshapes(model, examples)
    return Extractor(model).extract_model([INPUT], [OUTPUT])  # drops what is now unused
