"""Saying what a conversion does not carry over."""

import os
import warnings
from inspect import currentframe

from sptstore._core.errors import DataWarning, Message
from sptstore.io.open_file import OpenFile
from sptstore.io.streams import Place, is_group, name_of

NAMES_SHOWN = 6
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def callers_level() -> int:
    """The `stacklevel` of the first caller outside sptstore."""
    level, frame = 0, currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    return level


def warn_of_leftovers(source: Place, key: str | None, file: OpenFile) -> None:
    """Warn unless a key, or an h5py object below the root, chose the tensor."""
    if key is not None or (is_group(source) and name_of(source) != "/"):
        return
    if names := file.left_behind():
        listed = ", ".join(names[:NAMES_SHOWN])
        if len(names) > NAMES_SHOWN:
            listed += f" and {len(names) - NAMES_SHOWN} more"
        message = Message(
            "{source}: the conversion leaves behind {listed}; set `source_key` to {key} if the tensor alone is wanted",
            source=name_of(source) or "the source",
            listed=listed,
            key=file.describe().key or "/",
        )
        warnings.warn(DataWarning(message), stacklevel=callers_level())
