"""What a write may replace: without `overwrite` it destroys nothing else, and with a key it changes only that key."""

import os
from contextlib import ExitStack

from sptstore._core.errors import FormatError, OverwriteError
from sptstore._core.output import check_replacing, check_replacing_container, is_hdf5, open_replaced
from sptstore._core.text import format_of_suffix
from sptstore.io.interrupts import watching_signals
from sptstore.io.options import Writing
from sptstore.io.streams import Place, Source, path_of, split_suffixes


def key_path(key: str | None) -> str:
    """A key in its shortest form, which is empty for the root."""
    return "/".join(step for step in (key or "").split("/") if step not in ("", "."))


def adds_key(path: str, format: str | None, key: str | None) -> bool:
    """Whether a write goes beside what the file holds. A .h5ad file is only ever written whole."""
    return format == "hdf5" and bool(key_path(key)) and split_suffixes(path)[0] != ".h5ad"


def check_content(path: str, key: str | None, overwrite: bool) -> None:
    suggested = format_of_suffix(split_suffixes(path)[0], False)
    try:
        with ExitStack() as stack:
            check_replacing(path, Source(path, stack).endpoint, suggested, key, overwrite)
    except OverwriteError:
        raise
    except FormatError:
        # Damaged compression hides what the file holds, so its name has to tell.
        if suggested == "mlir":
            check_replacing_container(path, key is not None, overwrite)


def check_old_file(path: str, old: int, format: str | None, key: str | None, overwrite: bool) -> None:
    """Refuse to write to `path`, whose file is open as `old`, if that would lose something unasked."""
    key = key_path(key) or None if format == "hdf5" else key
    if (overwrite and key is None) or os.fstat(old).st_size == 0:
        return
    if not is_hdf5(old):
        check_content(path, key, overwrite)
        if format == "hdf5" and not overwrite:
            check_replacing_container(path, False, overwrite)
    elif not adds_key(path, format, key):
        from sptstore.io.formats.hdf5.contents import holds_only_our_tensor

        with watching_signals():
            is_ours = holds_only_our_tensor(old)
        if not is_ours:
            check_replacing_container(path, key is not None, overwrite)


def is_replaced(path: str) -> bool:
    """Whether a write takes the place of a file, and does not make a new one or add to a stream."""
    if (old := open_replaced(path)) is not None:
        os.close(old)
    return old is not None


def check_path(path: str, format: str | None, key: str | None, overwrite: bool) -> None:
    if (old := open_replaced(path)) is not None:
        try:
            check_old_file(path, old, format, key, overwrite)
        finally:
            os.close(old)


def check_target(target: Place, writing: Writing) -> None:
    """For any format, before the work begins. One that has keys asks again once it is the file's only writer."""
    if (path := path_of(target)) is not None:
        check_path(path, writing.format, writing.key, writing.overwrite)
