"""What a user does: prepare data, run a benchmark, fuse scores, import weights, use a model."""

from ..evaluation import fuse_dumps
from .importer.conversion import import_weights
from .inference.complexity import count_complexity
from .inference.export import export_onnx
from .inference.predict import load_predictor, predict_files
from .inference.predictor import Prediction, Predictor
from .inference.show import joint_importance, show_clip
from .live.action_stream import ActionStream
from .live.events import Event
from .prepare.functions import prepare_ctrgcn, prepare_folder, prepare_ntu, prepare_small_set
from .run.demo import run_demo
from .run.experiments import BENCHMARKS
from .run.report import write_report
from .run.training import run_benchmark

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
