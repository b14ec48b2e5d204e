"""Stored pickles name this module."""

from sptstore._core.errors import NotATensorFolderError, OverwriteError

__all__ = ["NotATensorFolderError", "OverwriteError"]
