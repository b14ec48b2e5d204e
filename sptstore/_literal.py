"""Stored pickles name this module."""

from sptstore._core.tensor import parse_literal

__all__ = ["parse_literal"]
