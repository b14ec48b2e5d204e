"""Stored pickles name this module."""

from sptstore._core.errors import Message, NotATensorFolderError, OptionError, OverwriteError

__all__ = ["Message", "NotATensorFolderError", "OptionError", "OverwriteError"]
