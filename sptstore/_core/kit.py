"""Where a downstream build finds the header and the library."""

from pathlib import Path

PREFIX = Path(__file__).absolute().parents[1]


def get_include() -> str:
    """The folder of sptstore.h."""
    return str(PREFIX / "include")


def get_library_dir() -> str:
    """The folder of libsptstore.so."""
    return str(PREFIX / "lib")
