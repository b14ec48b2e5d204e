"""What the commands share: pipes, and text that is safe to show."""

import sys
from typing import IO


def printable(text: str) -> str:
    """Escape control characters and stray bytes, so that a file's text cannot drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def source_named(name: str) -> str | IO[bytes]:
    return sys.stdin.buffer if name == "-" else name


def target_named(name: str) -> str | IO[bytes]:
    return sys.stdout.buffer if name == "-" else name
