"""Stored pickles name this module."""

from sptstore._core.layout import Layout, _unpickle

__all__ = ["Layout", "_unpickle"]
