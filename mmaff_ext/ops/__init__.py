"""Tuned tensor operations under the models.

Activations are contiguous (bodies, channels, joints, frames). In that order a 1x1 convolution
and SAGC's aggregation are both plain batched matrix products, with no copy between them.
"""

from .aggregate import aggregate
from .allocator import keep_freed_memory
from .blend import blend
from .bodies import Bodies
from .norm import weighted_batch_norm
from .pointwise import pointwise
from .pool import temporal_max_pool
from .precision import PRECISIONS, compute_dtype
from .remake import remade
from .transfer import send

__all__ = [
    'PRECISIONS',
    'Bodies',
    'aggregate',
    'blend',
    'compute_dtype',
    'keep_freed_memory',
    'pointwise',
    'remade',
    'send',
    'temporal_max_pool',
    'weighted_batch_norm',
]
