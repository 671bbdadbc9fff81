"""What a user does: prepare data, run a benchmark, fuse scores, import weights, use a model."""

from ..evaluation import fuse_dumps
from .benchmarks import run_benchmark
from .complexity import count_complexity
from .demo import run_demo
from .events import Event
from .experiments import BENCHMARKS
from .export import export_onnx
from .importer import import_weights
from .predict import load_predictor, predict_files
from .predictor import Prediction, Predictor
from .prepare import prepare_ctrgcn, prepare_folder, prepare_ntu, prepare_small_set
from .report import write_report
from .show import joint_importance, show_clip
from .streaming import ActionStream

__all__ = [
    'BENCHMARKS',
    'ActionStream',
    'Event',
    'Prediction',
    'Predictor',
    'count_complexity',
    'export_onnx',
    'fuse_dumps',
    'import_weights',
    'joint_importance',
    'load_predictor',
    'predict_files',
    'prepare_ctrgcn',
    'prepare_folder',
    'prepare_ntu',
    'prepare_small_set',
    'run_benchmark',
    'run_demo',
    'show_clip',
    'write_report',
]
