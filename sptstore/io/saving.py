"""Writing a tensor, from memory or from an open file."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.layout import Layout
from sptstore._core.tensor import Literal, Tensor
from sptstore.io.facts import TensorInfo
from sptstore.io.file_format import Saving
from sptstore.io.interrupts import raise_if_interrupted
from sptstore.io.native.flows import Unpacked
from sptstore.io.options import Running, Writing
from sptstore.io.replacing import check_old_file, check_target
from sptstore.io.streams import Place, is_group, name_of, path_of
from sptstore.io.table import check_writing, format_to_write
from sptstore.io.work import Work


class Written(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: Layout
    entries: int
    merged: int  # duplicates, by the whole call


class Target:
    """A place that has been found fit for a write with these options, before any work is done."""

    def __init__(self, place: Place, writing: Writing) -> None:
        self.place, self.writing, self.format = place, writing, format_to_write(place, writing.format)
        check_writing(self.format, place, writing)
        check_target(place, self.format, writing)

    def with_temp_dir(self, running: Running) -> Running:
        """By default spill files go beside the target, where there must be room for about as much."""
        path = path_of(self.place)
        if running.temp_dir is not None or path is None or (os.path.exists(path) and not os.path.isfile(path)):
            return running
        return replace(running, temp_dir=os.path.dirname(os.path.realpath(path)))

    def put(self, tensor: Any, work: Work, origin: TensorInfo | None) -> None:
        assert self.format.write is not None
        raise_if_interrupted()
        call = work.call
        call.path = None if is_group(self.place) else name_of(self.place)
        if not isinstance(tensor, Unpacked):
            call.source_path = None
        check_old = partial(check_old_file, str(call.path), self.format, self.writing)
        self.format.write(Saving(self.place, tensor, self.writing, work, origin, check_old))

    def write_literal(self, literal: Literal, work: Work) -> None:
        has_literals = "element_type" in self.format.writing_options
        self.put(literal if has_literals else literal.to_tensor(threads=work.call.threads), work, None)

    def write(self, tensor: Tensor | Unpacked, work: Work, origin: TensorInfo | None = None) -> Written:
        call, merged_before = work.call, work.call.merged
        self.put(tensor, work, origin)
        if isinstance(tensor, Unpacked):
            return Written(tensor.shape, tensor.dtype, tensor.layout, tensor.nnz or 0, call.merged)
        # A format without layouts merges only to verify a symmetry.
        merged = call.merged - merged_before if self.format.keeps_layout else 0
        return Written(tensor.shape, tensor.dtype, tensor.layout, tensor.nnz - merged, merged_before + merged)
