"""What reading and writing arrays share: threads, progress and CRC-32."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import reduce
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore.io.progress import Report

T = TypeVar("T")

PIECE_BYTES = 1 << 21
IN_FLIGHT = 24


def checksum(array: NDArray[Any]) -> int:
    return isal_zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def joined(pieces: Iterable[tuple[int, int]]) -> int:
    """The checksum of a whole, from each piece's checksum and size."""
    return reduce(lambda whole, piece: isal_zlib.crc32_combine(whole, *piece), pieces, 0)


def in_order(work: Callable[[int], T], items: range, threads: int) -> Generator[T, None, None]:
    """`work` for each item, with few enough in flight to bound memory and stop soon.

    It goes on with the threads that will start, or with the caller alone, which a ThreadPoolExecutor does not.
    """
    waiting: SimpleQueue[tuple[int, Future[T]] | None] = SimpleQueue()

    def serve() -> None:
        for item, result in iter(waiting.get, None):
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(work(item))
                except BaseException as error:
                    result.set_exception(error)

    wanted = min(threads, len(items), IN_FLIGHT)
    workers: list[Thread] = []
    pending: deque[Future[T]] = deque()
    try:
        with suppress(RuntimeError):
            while wanted > 1 and len(workers) < wanted:
                (worker := Thread(target=serve, daemon=True)).start()
                workers.append(worker)
        if not workers:
            yield from map(work, items)
            return
        for number in range(len(items)):
            for item in items[number + len(pending) : number + IN_FLIGHT]:
                pending.append(Future())
                waiting.put((item, pending[-1]))
            yield pending.popleft().result()
    finally:
        for result in pending:
            result.cancel()
        for _ in range(len(workers) + 1):  # An interrupt may have kept the last one off the list.
            waiting.put(None)
        for worker in workers:
            worker.join()


class Transfer:
    """The threads, limits and progress of one load or save."""

    def __init__(self, call: Call, report: Report | None) -> None:
        self.call = call
        self.report = report
        self.done = self.total = 0

    def each(
        self, work: Callable[[int], T], length: int, step: int, itemsize: int, *, is_light: bool = False
    ) -> Iterator[T]:
        """`work` for every `step` elements, in order, with their progress. Light work is not worth a thread."""
        starts = range(0, length, step)
        with closing(in_order(work, starts, 1 if is_light else self.call.threads)) as results:
            for start, result in zip(starts, results, strict=True):
                yield result
                self.advance(min(step, length - start) * itemsize)

    def advance(self, size: int) -> None:
        self.done += size
        if self.report:
            self.report(min(self.done, self.total), self.total)
