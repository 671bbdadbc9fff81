"""Skeleton layouts, and the graphs and streams that follow from them."""

from .layout import LAYOUTS, Layout, get_layout
from .streams import STREAMS, to_stream

__all__ = ['LAYOUTS', 'STREAMS', 'Layout', 'get_layout', 'to_stream']
