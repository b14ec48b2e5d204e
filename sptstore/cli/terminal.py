"""What the commands share in what they print."""

import sys
from collections.abc import Callable, Sequence

from sptstore._errors import rename_options
from sptstore._layout import Layout

BAD_DATA, BAD_USAGE = 1, 2


def printable(text: str) -> str:
    """Escape control characters and stray bytes, so that a file's text cannot drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def plain_flag(option: str) -> str:
    return "--from" if option == "format" else "--" + option.replace("_", "-")


def complain(error: Exception, flag: Callable[[str], str] | None = None) -> None:
    rename_options(error, flag or plain_flag)
    named = isinstance(error, OSError) and error.filename is not None
    message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
    print(f"sptstore: {printable(message or 'out of memory')}", file=sys.stderr)


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "scalar"


def layout_text(layout: Layout) -> str:
    return layout.name or str(layout)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def size_text(size: int) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if size < 1000 ** ("BkMGTP".index(unit[0]) + 1) * 0.9995:
            return f"{size / 1000 ** 'BkMGTP'.index(unit[0]):.3g} {unit}"
    return f"10^{size.bit_length() * 30103 // 100000} B"
