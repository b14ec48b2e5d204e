"""Saying what a conversion does not carry over."""

import os
import warnings
from collections.abc import Sequence
from inspect import currentframe
from typing import Any

from sptstore._core.errors import DataWarning, Message
from sptstore.io.open_file import OpenFile
from sptstore.io.streams import is_group, name_of

ALL_LABELS = "the labels"
NAMES_SHOWN = 6
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def callers_level() -> int:
    """The `stacklevel` of the first caller outside sptstore."""
    level, frame = 0, currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    return level


def warn(message: Message) -> None:
    warnings.warn(DataWarning(message), stacklevel=callers_level())


def is_chosen(file: OpenFile, source: Any, key: str | None) -> bool:
    """Whether a key, or an h5py object below the root, says that only the tensor is wanted. An AnnData is more."""
    if file.is_chosen_member:
        return key is not None and not file.left_behind()
    if key is not None or not is_group(source):
        return key is not None
    return name_of(source) != "/" and source.attrs.get("encoding-type") != "anndata"


def listed(names: Sequence[str], count: int = NAMES_SHOWN) -> str:
    return ", ".join(names[:count]) + (f" and {len(names) - count} more" if len(names) > count else "")


def key_of_tensor(file: OpenFile) -> str:
    return file.describe().key or file.root_key


def warn_of_leftovers(name: str | None, labels: Sequence[str], others: Sequence[str], key: str | None) -> bool:
    """Name the labels and the other contents of a file that a conversion leaves behind. False if there are none.

    `key` would ask for the tensor alone.
    """
    if not (names := [*labels, *others]):
        return False
    subject = Message("{name}: the conversion", name=name) if name else "the conversion"
    problem = "{subject} leaves behind {listed}"
    if others and key:
        problem += "; set `source_key` to {key} if the tensor alone is wanted"
    elif ALL_LABELS in labels:
        problem += "; give `labels=False` if the tensor alone is wanted"
    warn(Message(problem, subject=subject, listed=listed(names), key=key))
    return True
