"""Tuned tensor operations under the models.

Activations are contiguous (bodies, joints, frames, channels), the order in which convolutions are
fastest. An operation runs as one of ``kernels`` or ``gpu`` if it can, and else as PyTorch's own.
"""

from .aggregate import aggregate, subset_values
from .allocator import keep_freed_memory
from .blend import blend
from .bodies import Bodies
from .convolve import convolve, pointwise
from .norm import Scaling, normalize, track_statistics, weighted_batch_norm
from .pool import sum_body, sum_frames, temporal_max_pool
from .precision import PRECISIONS, compute_dtype, full_float32
from .recompute import recomputable
from .transfer import send

__all__ = [
    'PRECISIONS',
    'Bodies',
    'Scaling',
    'aggregate',
    'blend',
    'compute_dtype',
    'convolve',
    'full_float32',
    'keep_freed_memory',
    'normalize',
    'pointwise',
    'recomputable',
    'send',
    'subset_values',
    'sum_body',
    'sum_frames',
    'temporal_max_pool',
    'track_statistics',
    'weighted_batch_norm',
]
