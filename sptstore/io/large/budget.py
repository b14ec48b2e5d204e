"""The memory, threads and disk that a job on batches may use."""

import shutil
import tempfile
from typing import Any, NamedTuple, Self

import numpy as np

from sptstore._core.call import Call, parse_size, spare_memory
from sptstore._core.errors import LimitError
from sptstore.io.options import Running

SMALLEST_BATCH = 1024
THREAD_SHARE = 1 << 24  # of the limit, for each thread's buffers
COPIES = 4  # of a batch at the worst moment: as read, being sorted, merged, and the one before it being written


class Budget(NamedTuple):
    limit: int
    threads: int
    folder: str | None  # for spill files; None is the system's

    @classmethod
    def of(cls, running: Running, folder: str | None, at_most: int | None = None) -> Self:
        """Without a limit, most of what is free, or `at_most` where more memory would not help."""
        if running.memory_limit is None:
            limit = spare_memory() * 3 // 4
            limit = min(limit, at_most or limit)
        else:
            limit = parse_size(running.memory_limit)
        return cls(limit, max(1, min(running.call(None).threads, limit // THREAD_SHARE)), folder)

    def batch_size(self, ndim: int, dtype: Any) -> int:
        size: int = self.limit // (COPIES * (8 * (ndim + 1) + np.dtype(dtype).itemsize))
        return max(SMALLEST_BATCH, size)

    def running(self, share: int = 1) -> Running:
        return Running(self.threads, self.limit // share + 1).at_least_buffers()

    def call(self) -> Call:
        """For work on one batch, which is within the limit by its size."""
        return Call(self.threads)

    def admit_on_disk(self, size: int, what: str) -> None:
        free = shutil.disk_usage(self.folder or tempfile.gettempdir()).free
        if size > free:
            raise LimitError(f"{what} would take {size} bytes, above the `memory_limit` and the {free} free on disk")
