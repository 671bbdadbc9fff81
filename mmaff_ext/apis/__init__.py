"""What a user does: prepare data, run a benchmark, fuse scores, import weights."""

from ..evaluation import fuse_dumps
from .benchmarks import run_benchmark
from .demo import run_demo
from .experiments import BENCHMARKS
from .importer import import_weights
from .prepare import prepare_ctrgcn, prepare_folder, prepare_ntu, prepare_small_set

__all__ = [
    'BENCHMARKS',
    'fuse_dumps',
    'import_weights',
    'prepare_ctrgcn',
    'prepare_folder',
    'prepare_ntu',
    'prepare_small_set',
    'run_benchmark',
    'run_demo',
]
