"""Keeping Ctrl-C and SIGTERM from being lost in h5py.

A handler's exception is raised in whatever Python code runs next. In h5py that is often a weak reference's callback,
which drops it, or a file object's method, whose failure HDF5 does not survive. There it is kept for later.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2)
MODULES_THAT_MUST_NOT_RAISE = ("weakref", "_weakrefset", "sptstore.io.formats.hdf5.new_file")


class Kept(threading.local):
    """Handlers run on the main thread, so only there is anything ever kept."""

    exception: BaseException | None = None
    is_watching = False


kept = Kept()


def handle(handler: Callable[[int, FrameType | None], Any], number: int, frame: FrameType | None) -> None:
    try:
        handler(number, frame)
    except BaseException as exception:
        kept.exception = exception
        if frame is None or frame.f_globals.get("__name__") not in MODULES_THAT_MUST_NOT_RAISE:
            raise


def raise_if_interrupted() -> None:
    """Raise what a handler raised since `watching_signals` began."""
    if kept.exception is not None:
        raise kept.exception


@contextmanager
def watching_signals() -> Iterator[None]:
    """The block ends with the exception of any handler that raises in it, at `raise_if_interrupted` at the latest."""
    if kept.is_watching or threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: handler for number in SIGNALS if callable(handler := signal.getsignal(number))}
    try:
        kept.is_watching = True
        for number, handler in handlers.items():
            signal.signal(number, partial(handle, handler))
        yield
        raise_if_interrupted()
    finally:
        for number, handler in handlers.items():
            # A handler may have put another in its own place.
            if getattr(signal.getsignal(number), "func", None) is handle:
                signal.signal(number, handler)
        kept.is_watching, kept.exception = False, None
