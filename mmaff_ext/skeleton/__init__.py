"""Skeleton layouts, and the graphs, preprocessing and streams that follow from them."""

from .layout import CHANNELS, LAYOUTS, Layout, LayoutSpec, get_layout
from .streams import PAPER_STREAMS, STREAMS, get_stream, register_stream

__all__ = [
    'CHANNELS',
    'LAYOUTS',
    'PAPER_STREAMS',
    'STREAMS',
    'Layout',
    'LayoutSpec',
    'get_layout',
    'get_stream',
    'register_stream',
]
