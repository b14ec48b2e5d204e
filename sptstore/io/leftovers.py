"""Saying what a conversion does not carry over."""

import os
import warnings
from collections.abc import Sequence
from inspect import currentframe
from typing import Protocol, runtime_checkable

from sptstore._core.errors import DataWarning, Message
from sptstore.io.streams import Place, is_group, name_of

NAMES_SHOWN = 6
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@runtime_checkable
class SharesFile(Protocol):
    """An open tensor of a format that can hold more."""

    def left_behind(self) -> Sequence[str]:
        """The names of the file's other tensors, labels and annotations."""


def callers_level() -> int:
    """The `stacklevel` of the first caller outside sptstore."""
    level, frame = 0, currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    return level


def warn_of_leftovers(source: Place, key: str | None, file: object, chosen: str | None) -> None:
    """Warn unless a key, or an h5py object below the root, chose the tensor. `chosen` is the key that would."""
    if key is not None or (is_group(source) and name_of(source) != "/") or not isinstance(file, SharesFile):
        return
    if names := file.left_behind():
        listed = ", ".join(names[:NAMES_SHOWN])
        if len(names) > NAMES_SHOWN:
            listed += f" and {len(names) - NAMES_SHOWN} more"
        message = Message(
            "{source}: the conversion leaves behind {listed}; set `source_key` to {key} if the tensor alone is wanted",
            source=name_of(source) or "the source",
            listed=listed,
            key=chosen or "/",
        )
        warnings.warn(DataWarning(message), stacklevel=callers_level())
