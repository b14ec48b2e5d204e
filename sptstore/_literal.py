"""Stored pickles name this module."""

from sptstore._core.literal import parse_literal

__all__ = ["parse_literal"]
