"""Recording a network's passes as CUDA graphs, which the host starts with one call each."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import ref

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.func import functional_call

from ..ops import Bodies
from .parts import custom_layers, has_hook
from .recognizer import Network

#: A batch's number of bodies is rounded up to one of this many sizes.
_SIZES = 32
_MOST_RECORDINGS = 64
#: Graphs keep their own memory, and a pass that is not yet recorded needs as much again.
_ROOM = 3


def _inputs(clips: Tensor, bodies: Bodies) -> list[Tensor]:
    return [clips, bodies.rows, bodies.copies, bodies.index]


class _Recording:
    """The forward pass for one size of input, and the backward pass if ``learned`` has any."""

    def __init__(
        self, network: nn.Module, learned: dict[str, Tensor], inputs: list[Tensor], record: Any
    ) -> None:
        self.inputs = [x.clone() for x in inputs]
        # The parameters' own gradient accumulators belong to a stream that is not recorded.
        aliases = {name: p.detach().requires_grad_() for name, p in learned.items()}
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with record(self.forward):
            output = functional_call(network, aliases, (self.inputs[0], Bodies(*self.inputs[1:])))
        self.output = output.detach()
        if learned:
            self.d_output = torch.empty_like(output)
            # A backward pass runs outside the autocast of its forward pass.
            with record(self.backward), torch.autocast(output.device.type, enabled=False):
                gradients = torch.autograd.grad(output, [*aliases.values()], self.d_output)
                self.gradients = torch.cat([gradient.flatten() for gradient in gradients])

    def run(self, inputs: list[Tensor]) -> Tensor:
        torch._foreach_copy_(self.inputs, inputs)
        self.forward.replay()
        return self.output.clone()


@dataclass
class _Pass:
    """A forward pass whose activations the graphs' memory holds until its backward pass."""

    recording: _Recording | None
    parameters: list[Tensor]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, this: _Pass, inputs: list[Tensor], *parameters: Tensor) -> Tensor:
        assert this.recording
        ctx.this = this
        return this.recording.run(inputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        recording, ctx.this.recording = ctx.this.recording, None
        if recording is None:
            raise RuntimeError('a second backward pass through one step needs cuda_graphs=False')
        recording.d_output.copy_(g)
        recording.backward.replay()
        flat = recording.gradients.clone()  # they may be accumulated over steps
        return None, None, *torch._utils._unflatten_dense_tensors(flat, ctx.this.parameters)


class Replayed:
    """``network(clips, bodies)``, recorded the second time that it is called in one state.

    The graphs hold the very kernels that the first call ran, so results do not depend on when
    they were recorded. A network with a user's layer or hook is always called in the ordinary way.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.recordings: dict[Hashable, _Recording] = {}
        self._seen: set[Hashable] = set()
        self._recorder: Any = None
        self._largest = self._peak = 0
        self._latest: Any = lambda: None

    def _is_stock(self) -> bool:
        norm = self.network.backbone.input_norm
        if type(norm) is not nn.BatchNorm1d or norm.momentum is None or has_hook(norm):
            return False
        return not custom_layers(self.network, leave_out=norm)

    def _state(self) -> tuple[Hashable, list[Tensor]]:
        """All that a graph depends on, besides the input's size, and the parameters."""
        layers: list[nn.Module] = [self.network]
        settings: list[Hashable] = []
        parameters: list[Tensor] = []
        buffers: list[Tensor] = []
        for layer in layers:
            fields = vars(layer)
            layers += [child for child in fields['_modules'].values() if child is not None]
            settings += fields['training'], fields.get('momentum'), fields.get('precision')
            parameters += fields['_parameters'].values()
            buffers += fields['_buffers'].values()
        learned = [p for p in parameters if p.requires_grad and torch.is_grad_enabled()]
        places = map(Tensor.data_ptr, [*learned, *parameters, *buffers])
        return (*settings, *places, torch.backends.cuda.matmul.fp32_precision), learned

    def _has_room(self, device: torch.device) -> bool:
        room = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
        return _ROOM * self._peak < room and len(self.recordings) < _MOST_RECORDINGS

    def _record(self, key: Hashable, inputs: list[Tensor], learned: list[Tensor]) -> None:
        size = len(inputs[1]) * inputs[0][0, 0].numel() * bool(learned)
        if size > self._largest or self._recorder is None:  # it could not reuse the smaller blocks
            self.recordings.clear()
            self._largest = size
            self._recorder = partial(
                torch.cuda.graph,
                pool=torch.cuda.graph_pool_handle(),
                stream=torch.cuda.Stream(inputs[0].device),
                capture_error_mode='thread_local',
            )
        names: dict[Tensor, str] = {p: name for name, p in self.network.named_parameters()}
        named = {names[p]: p for p in learned}
        self.recordings[key] = _Recording(self.network, named, inputs, self._recorder)

    def __call__(self, clips: Tensor, bodies: Bodies) -> Tensor:
        if clips.requires_grad or not self._is_stock():
            return self.network(clips, bodies)
        bodies = bodies.padded(_SIZES)
        inputs, (state, learned) = _inputs(clips, bodies), self._state()
        key = state, clips.shape, clips.dtype, len(bodies.rows)
        latest = self._latest()
        if latest and latest.recording:  # any graph would overwrite its activations
            return self.network(clips, bodies)
        if key not in self.recordings:
            if key not in self._seen or not self._has_room(clips.device):
                self._seen.add(key)
                output = self.network(clips, bodies)
                # Read now, since MMEngine's log resets it.
                self._peak = max(self._peak, torch.cuda.max_memory_allocated(clips.device))
                return output
            self._record(key, inputs, learned)
        if not learned:
            return self.recordings[key].run(inputs)
        this = _Pass(self.recordings[key], learned)
        self._latest = ref(this)
        return _Replay.apply(this, inputs, *learned)
