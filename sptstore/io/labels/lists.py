"""Text files with a name on each line, however they were saved."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack

from sptstore._core.errors import FormatError, LimitError, Message
from sptstore.io.streams import Place, Source
from sptstore.io.utf16 import is_utf16
from sptstore.io.work import Work

CHARACTERS_AT_ONCE = 1 << 17
LONGEST_LINE = 1 << 20
NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class WrongLengthError(Exception):
    """A list has too many names, or too few. Only its matrix can suggest a cause."""

    def __init__(self, name: str | None, count: int) -> None:
        self.name, self.count = name, count


def check_lines(text: str, first_line: int, path: str | None) -> None:
    if ("\0" in text or not text.isascii()) and (found := NOT_TEXT.search(text)):
        line = first_line + text.count("\n", 0, found.start())
        raise FormatError(Message("the line is not UTF-8 text; save the file as UTF-8"), path, line)


def line_batches(place: Place, work: Work | None = None) -> Iterator[tuple[int, list[str]]]:
    """Yield batches of lines without their endings, each with the number of its first line.

    Every reading for one `work` gives the same lines, or is refused.
    """
    with work.apart() if work else ExitStack() as stack:
        source, number = Source(place, stack), 1
        file = io.TextIOWrapper(source.decoded, "utf-16" if is_utf16(source) else "utf-8-sig", "surrogateescape")
        stack.callback(file.detach)
        while True:
            with source.blaming_damage():
                try:
                    text, rest = file.read(CHARACTERS_AT_ONCE), file.readline(LONGEST_LINE)
                except UnicodeDecodeError:
                    raise FormatError("the file begins as UTF-16 text, but does not go on so", source.name) from None
            if not (text := text + rest):
                return
            check_lines(text, number, source.name)
            lines = text.removesuffix("\n").split("\n")
            if len(rest) == LONGEST_LINE:
                raise LimitError(f"the line is over {LONGEST_LINE} characters", source.name, number + len(lines) - 1)
            yield number, lines
            number += len(lines)
