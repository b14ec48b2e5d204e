"""Stored pickles name this module."""

from sptstore._core.tensor import _unpickle

__all__ = ["_unpickle"]
