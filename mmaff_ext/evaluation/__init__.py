"""Accuracies, score files and their fusion."""

from ..compat import dump  # noqa: F401  (registers its DumpResults)
from .accuracy import SkeletonAccMetric, accuracies
from .fusion import fuse_dumps, fuse_scores

__all__ = ['SkeletonAccMetric', 'accuracies', 'fuse_dumps', 'fuse_scores']
