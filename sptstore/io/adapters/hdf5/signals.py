"""Keeping Ctrl-C and SIGTERM from being lost in h5py.

Python raises a handler's exception in whatever code runs next. With h5py that is often a weak reference's callback,
which drops the exception, or a file object's method, whose failure HDF5 does not survive. So while h5py is in use, the
exception is recorded, and raised again when it is safe.
"""

import _signal  # type: ignore[import-not-found]  # signal's wrappers make enums, which takes ten times as long
import signal
import threading
from collections.abc import Callable
from functools import partial, wraps
from types import FrameType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2)
FILE_MODULES = ("sptstore.io.adapters.hdf5.writing.new_file", "sptstore.io.positioned")  # which HDF5 calls
MODULES_THAT_MUST_NOT_RAISE = ("weakref", "_weakrefset", *FILE_MODULES, __name__)


class Watch(threading.local):
    """Handlers run on the main thread, so only that thread ever has an exception here."""

    exception: BaseException | None = None
    is_on = False


watch = Watch()


def handle(handler: Callable[[int, FrameType | None], Any], number: int, frame: FrameType | None) -> None:
    try:
        handler(number, frame)
    except BaseException as exception:
        if not watch.is_on:
            raise
        watch.exception = exception
        if frame is None or frame.f_globals.get("__name__") not in MODULES_THAT_MUST_NOT_RAISE:
            raise


def unwrapped(handler: Any) -> Any:
    """Return the program's own handler, without `handle` around it."""
    return handler.args[0] if type(handler) is partial and handler.func is handle else handler


def raise_if_interrupted() -> None:
    """Raise the exception that a handler has raised during the current `watching_signals` function, if any."""
    if watch.exception is not None:
        raise watch.exception


def watching_signals(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function that uses h5py end with the exception of any signal handler that raises while it runs.

    This is no context manager, because h5py's callbacks also run when the function's local variables are freed.
    """

    @wraps(function)
    def watched(*arguments: P.args, **options: P.kwargs) -> T:
        if watch.is_on or threading.current_thread() is not threading.main_thread():
            return function(*arguments, **options)
        handlers = {number: unwrapped(found) for number in SIGNALS if callable(found := _signal.getsignal(number))}
        try:
            for number, handler in handlers.items():
                _signal.signal(number, partial(handle, handler))
            watch.is_on = True
            return function(*arguments, **options)
        finally:
            watch.is_on = False
            exception, watch.exception = watch.exception, None
            for number, handler in handlers.items():
                # A handler may have put another in its own place.
                if unwrapped(_signal.getsignal(number)) is handler:
                    _signal.signal(number, handler)
            if exception is not None:
                try:
                    raise exception
                finally:
                    # In a cycle with this frame, h5py's objects would wait for the collector, and be freed unwatched.
                    del exception

    return watched
