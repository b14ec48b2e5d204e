"""What reading and writing arrays share: threads, progress and CRC-32."""

import operator
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore.io.adapters.hdf5.signals import raise_if_interrupted
from sptstore.io.progress import Report
from sptstore.io.threads import in_order

PIECE_BYTES = 1 << 21

Part: TypeAlias = tuple[int, int]  # the checksum and the size of some of an array's bytes


class Tasks(NamedTuple):
    """The calls that read one array, in the order of its bytes, and how many threads may share them."""

    calls: Sequence[Callable[[], Part]]
    threads: int = 1


def checksum(array: NDArray[Any]) -> int:
    return isal_zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def combined(first: int, second: int, size: int) -> int:
    """Return the checksum of two parts, of which the second has `size` bytes."""
    return isal_zlib.crc32_combine(first, second, size) if first else second


def run_tasks(arrays: Iterable[Tasks]) -> Generator[Part, None, None]:
    """Make the calls for several arrays. Threads go on from one array to the next, so none waits at an array's end."""
    for threads, alike in groupby(arrays, operator.attrgetter("threads")):
        yield from in_order(operator.call, [call for tasks in alike for call in tasks.calls], threads)


class Transfer:
    """The threads, limits and progress of one load or save."""

    def __init__(self, call: Call, report: Report | None) -> None:
        self.call = call
        self.report = report
        self.done = self.total = 0

    def advance(self, size: int) -> None:
        raise_if_interrupted()
        self.done += size
        if self.report:
            self.report(min(self.done, self.total), self.total)

    def collect(self, parts: Iterable[Part]) -> int:
        """Count an array's parts as progress, and return its checksum."""
        whole = 0
        for part, size in parts:
            whole = combined(whole, part, size)
            self.advance(size)
        return whole

    def run(self, tasks: Tasks) -> None:
        with closing(run_tasks([tasks])) as parts:
            self.collect(parts)
