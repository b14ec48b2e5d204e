"""The values of flags, from their text."""

import argparse
import os
import re
from contextlib import suppress

from sptstore import Builder, Error, Layout


def integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, re.split("[,x]", text)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers joined by , or x, not {text!r}") from None


def count(text: str) -> int:
    if not 0 <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def dtype(name: str) -> str:
    try:
        Builder((), name)
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"expected a value type such as bool, uint8, int64, bfloat16, float32 or complex128, not {name!r}"
        ) from None
    return name


def folder(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a folder")
    return path


def as_path(name: str) -> os.PathLike[str]:
    from pathlib import Path  # It is slow to import, and few commands need it.

    return Path(name)


def files(text: str) -> tuple[str | None, ...]:
    """Paths or URLs with commas between them, of which some may be empty."""
    names = tuple(os.path.expanduser(name) or None for name in text.split(","))
    if missing := [name for name in names if name and "://" not in name and not os.path.isfile(name)]:
        raise argparse.ArgumentTypeError(f"there is no file {missing[0]!r}")
    return names


def layout(text: str) -> str:
    """Check a layout's text. The tensor's rank is not known yet, and the names that need a rank take any."""
    with suppress(Error):
        Layout.parse(text, 2)
        return text
    try:
        Layout.parse(text)
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def item(text: str) -> slice | list[int] | os.PathLike[str]:
    if text.startswith("@"):
        if not os.path.exists(text[1:]):
            raise argparse.ArgumentTypeError(f"there is no file {text[1:]!r}")
        return as_path(text[1:])
    with suppress(ValueError, TypeError):
        bounds = [int(bound) if bound.strip() else None for bound in text.split(":")]
        if len(bounds) == 1:
            return [int(text)]
        if bounds[2:] != [0]:
            return slice(*bounds)
    raise argparse.ArgumentTypeError(f"expected a slice such as 0:1000 or ::2, an index, or @FILE, not {text!r}")


def selection(text: str) -> tuple[slice | list[int] | os.PathLike[str], ...]:
    return tuple(map(item, text.split(",")))


def settings(text: str) -> dict[str, object]:
    import json  # It is slow to import.

    if not isinstance(parsed := json.loads(text), dict):
        raise ValueError(text)
    return parsed
