"""Ranges of an array's elements, picked out of the equal boxes that a file cuts it into.

Elements and chunks are both numbered in row-major order. A chunk at the edge is stored as large as any other.
"""

cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort, unique, upper_bound
from libcpp.vector cimport vector
from posix.unistd cimport pread

from formats.hdf5.shuffle cimport spti_unshuffle
from sptstore._core.arrays cimport borrow
from sptstore.engine.base cimport SPT_INT64, SPT_NO_DTYPE
from sptstore.engine.base.array cimport Array, index_at

import math
import os

import numpy as np


cdef enum:
    MAX_RANK = 32         # HDF5's own
    QUICK_COPY = 1 << 16  # bytes that are copied sooner than the GIL is handed over and back
    WINDOW = 1 << 16      # bytes that are read at once for several short moves
    WIDEST_GAP = 1 << 13  # reading this many unwanted bytes costs about as much as another system call
    MOST_MOVES = 1024     # out of one window
    ENDS_EARLY = -1


# A chunk's part of the array. Its rows lie along the last dimension.
cdef struct Box:
    int64_t first  # element of the array
    int64_t rows
    int64_t extents[MAX_RANK]


cdef struct Cursor:
    int64_t row
    int64_t range


# Wanted elements that are neighbours both in a chunk and in the target. All is in bytes.
cdef struct Move:
    int64_t source
    int64_t target
    int64_t size


cdef struct Decoded:
    int64_t number
    const char* content
    char* room


# Not a typed memoryview, whose support code takes longer to compile than this whole module.
cdef Array offsets_in(array) except *:
    if array.dtype != np.int64 or array.ndim != 1:
        raise TypeError("offsets must be a flat array of int64")
    return borrow(array, SPT_INT64)


cdef struct File:
    int descriptor
    void* read_at  # a Python function in its place, or NULL


cdef int64_t call_reader(void* read_at, char* data, int64_t size, int64_t offset) except -1 with gil:
    with PyMemoryView_FromMemory(data, size, PyBUF_WRITE) as memory:
        return (<object>read_at)(offset, memory)


cdef int read_exactly(File file, char* data, int64_t size, int64_t offset) except -2 nogil:
    """Returns 0, an errno, or ENDS_EARLY."""
    cdef int64_t count, done = 0
    if file.read_at:
        return ENDS_EARLY if call_reader(file.read_at, data, size, offset) < size else 0
    while done < size:
        count = pread(file.descriptor, data + done, size - done, offset + done)
        if count == 0:
            return ENDS_EARLY
        if count < 0 and errno != EINTR:
            return errno
        done += max(count, 0)
    return 0


@cython.final
@cython.boundscheck(False)
@cython.wraparound(False)
cdef class Picking:
    """Fills `target` with ranges that ascend and do not overlap. Threads may fill in different chunks at once."""

    cdef int ndim
    cdef int64_t shape[MAX_RANK]
    cdef int64_t chunk[MAX_RANK]
    cdef int64_t across[MAX_RANK]  # how many chunks each dimension has
    cdef int64_t strides[MAX_RANK]
    cdef int64_t chunk_strides[MAX_RANK]
    cdef vector[int64_t] starts, stops  # none is empty, and none touches the next
    cdef vector[int64_t] offsets        # of each range in the target
    cdef object target
    cdef char* data
    cdef int64_t itemsize, chunk_bytes

    def __init__(self, shape, chunk, starts, stops, target):
        if not 0 < len(shape) == len(chunk) <= MAX_RANK or min(*shape, *chunk) < 1 or not target.flags.carray:
            raise ValueError("the shapes or the target cannot be used")
        self.target, self.data, self.itemsize = target, borrow(target, SPT_NO_DTYPE).data, target.itemsize
        self.chunk_bytes = math.prod(chunk) * target.itemsize
        self.set_grid(list(shape), list(chunk))
        self.set_ranges(offsets_in(starts), offsets_in(stops), math.prod(shape), len(target))

    cdef int set_grid(self, list shape, list chunk) except -1:
        # A last dimension that is not cut only makes the one before it longer, and so the moves.
        while len(shape) > 1 and shape[len(shape) - 1] == chunk[len(chunk) - 1]:
            shape.append(shape.pop() * shape.pop())
            chunk.append(chunk.pop() * chunk.pop())
        self.ndim = len(shape)
        for axis in range(self.ndim):
            self.shape[axis], self.chunk[axis] = shape[axis], chunk[axis]
            self.across[axis] = (shape[axis] - 1) // chunk[axis] + 1
            self.strides[axis], self.chunk_strides[axis] = math.prod(shape[axis + 1:]), math.prod(chunk[axis + 1:])
        return 0

    cdef int set_ranges(self, Array starts, Array stops, int64_t size, int64_t wanted) except -1:
        cdef int64_t i, start, stop, end = 0, total = 0
        if starts.length != stops.length:
            raise ValueError("there must be a stop for each start")
        for i in range(starts.length):
            start, stop = index_at(&starts, i), index_at(&stops, i)
            if not end <= start <= stop <= size:
                raise ValueError("the ranges must ascend within the array")
            if start == stop:
                continue
            if total and start == end:
                self.stops.pop_back()
            else:
                self.starts.push_back(start)
                self.offsets.push_back(total)
            end = stop
            self.stops.push_back(end)
            total += end - start
        if total != wanted:
            raise ValueError("the ranges do not fit the target")
        return 0

    cdef int64_t chunk_of(self, int64_t element, int64_t* rest_of_row) noexcept nogil:
        cdef int64_t index = 0, number = 0
        cdef int axis, last = self.ndim - 1
        for axis in range(self.ndim):
            index, element = element // self.strides[axis], element % self.strides[axis]
            number = number * self.across[axis] + index // self.chunk[axis]
        rest_of_row[0] = min(self.chunk[last] - index % self.chunk[last], self.shape[last] - index)
        return number

    def chunks(self):
        """The numbers of the chunks that hold any wanted element, ascending."""
        cdef vector[int64_t] found
        cdef int64_t element, number, index, rest = 0, known = 0, slice_size = self.strides[0]
        cdef size_t i
        for i in range(self.starts.size()):
            element = max(self.starts[i], known)  # Short ranges mostly lie in the chunk that was found last.
            while element < self.stops[i]:
                number = self.chunk_of(element, &rest)
                if found.empty() or found.back() != number:
                    found.push_back(number)
                element = known = element + rest
                # After one whole slice, the later ones that lie in the same chunks add nothing.
                if element % slice_size == 0 and element - slice_size >= self.starts[i]:
                    index = element // slice_size - 1
                    element += slice_size * (min(self.chunk[0] - index % self.chunk[0], self.shape[0] - index) - 1)
        sort(found.begin(), found.end())
        numbers = np.empty(unique(found.begin(), found.end()) - found.begin(), np.int64)
        if len(numbers):
            memcpy(borrow(numbers, SPT_NO_DTYPE).data, found.data(), numbers.nbytes)
        return numbers

    def first_unfinished(self):
        """The number of the first chunk that has an element after the last range. So have all later ones."""
        cdef int64_t low = 0, high = self.across[0], middle, inside = 0
        cdef Box box
        cdef int axis
        for axis in range(1, self.ndim):
            high *= self.across[axis]
        while low < high and not self.stops.empty():
            middle = low + (high - low) // 2
            self.find_box(middle, &box)
            if self.row_start(&box, box.rows - 1, &inside) + box.extents[self.ndim - 1] > self.stops.back():
                high = middle
            else:
                low = middle + 1
        return low

    cdef void find_box(self, int64_t number, Box* box) noexcept nogil:
        cdef int64_t corner
        cdef int axis
        box.first, box.rows = 0, 1
        for axis in range(self.ndim - 1, -1, -1):
            corner, number = number % self.across[axis] * self.chunk[axis], number // self.across[axis]
            box.first += corner * self.strides[axis]
            box.extents[axis] = min(self.chunk[axis], self.shape[axis] - corner)
            if axis < self.ndim - 1:
                box.rows *= box.extents[axis]

    cdef inline int64_t row_start(self, const Box* box, int64_t row, int64_t* inside) noexcept nogil:
        """The row's first element in the array, and `inside` its chunk."""
        cdef int64_t index, element = box.first
        cdef int axis
        inside[0] = 0
        for axis in range(self.ndim - 2, 0, -1):
            index, row = row % box.extents[axis], row // box.extents[axis]
            element += index * self.strides[axis]
            inside[0] += index * self.chunk_strides[axis]
        inside[0] += row * self.chunk_strides[0]
        return element + row * self.strides[0]

    cdef int64_t row_ending_after(self, const Box* box, int64_t low, int64_t element) noexcept nogil:
        cdef int64_t inside = 0, high = box.rows, middle = low  # It is mostly the very next one.
        while low < high:
            if self.row_start(box, middle, &inside) + box.extents[self.ndim - 1] > element:
                high = middle
            else:
                low = middle + 1
            middle = low + (high - low) // 2
        return low

    cdef inline bint next_move(self, const Box* box, Cursor* at, Move* move) noexcept nogil:
        """Rows and ranges both ascend, so each in turn skips ahead to the other."""
        cdef int64_t first, last, begin, inside = 0, count = self.stops.size()
        while at.row < box.rows and at.range < count:
            first = self.row_start(box, at.row, &inside)
            last = first + box.extents[self.ndim - 1]
            if self.stops[at.range] <= first:
                at.range = upper_bound(self.stops.begin() + at.range, self.stops.end(), first) - self.stops.begin()
            elif self.starts[at.range] >= last:
                at.row = self.row_ending_after(box, at.row + 1, self.starts[at.range])
            else:
                begin = max(first, self.starts[at.range])
                move.source = (inside + begin - first) * self.itemsize
                move.target = (self.offsets[at.range] + begin - self.starts[at.range]) * self.itemsize
                move.size = (min(last, self.stops[at.range]) - begin) * self.itemsize
                if self.stops[at.range] <= last:
                    at.range += 1
                else:
                    at.row += 1
                return True
        return False

    cdef int64_t copy_chunk(self, int64_t number, const char* content, char* room) noexcept nogil:
        """`room` is for unshuffling the chunk, or NULL if it is not shuffled."""
        cdef int64_t taken = 0, count = self.chunk_bytes // self.itemsize
        cdef Cursor at = Cursor(0, 0)
        cdef Box box
        cdef Move move
        self.find_box(number, &box)
        while self.next_move(&box, &at, &move):
            if room and move.size == self.chunk_bytes:
                spti_unshuffle(self.data + move.target, content, count, self.itemsize)
                return move.size
            if room:
                spti_unshuffle(room, content, count, self.itemsize)
                content = room
                room = NULL
            memcpy(self.data + move.target, content + move.source, move.size)
            taken += move.size
        return taken

    def take(self, list numbers not None, list contents not None):
        """Fill in the parts of chunks from their contents: bytes, and whether shuffled. Returns those parts' bytes."""
        cdef Array data
        cdef vector[Decoded] chunks
        cdef Decoded chunk
        cdef char* spare = NULL
        cdef int64_t taken
        for number, (content, is_shuffled) in zip(numbers, contents, strict=True):
            data = borrow(content, SPT_NO_DTYPE)
            if data.length != self.chunk_bytes or data.stride != 1:
                raise ValueError("the bytes do not fit a chunk")
            if is_shuffled and spare == NULL:
                room = np.empty(self.chunk_bytes, np.uint8)
                spare = borrow(room, SPT_NO_DTYPE).data
            chunk.number, chunk.content = number, data.data
            chunk.room = spare if is_shuffled else NULL
            chunks.push_back(chunk)
        if self.chunk_bytes * <int64_t>chunks.size() <= QUICK_COPY:
            return self.copy_chunks(chunks)
        with nogil:
            taken = self.copy_chunks(chunks)
        return taken

    cdef int64_t copy_chunks(self, const vector[Decoded]& chunks) noexcept nogil:
        cdef int64_t taken = 0
        cdef size_t i
        for i in range(chunks.size()):
            taken += self.copy_chunk(chunks[i].number, chunks[i].content, chunks[i].room)
        return taken

    cdef int read_chunk(self, File file, int64_t number, int64_t address, int64_t* taken) except -2 nogil:
        cdef char window[WINDOW]
        cdef Move moves[MOST_MOVES]
        cdef Cursor at = Cursor(0, 0)
        cdef int64_t begin, end
        cdef Move move
        cdef Box box
        cdef int i, count, failure = 0
        self.find_box(number, &box)
        cdef bint has_move = self.next_move(&box, &at, &move)
        while has_move and not failure:
            begin, end, count = move.source, move.source, 0
            while has_move and (count == 0 or (
                count < MOST_MOVES and move.source - end <= WIDEST_GAP and move.source + move.size - begin <= WINDOW
            )):
                moves[count], end = move, move.source + move.size
                taken[0] += move.size
                count += 1
                has_move = self.next_move(&box, &at, &move)
            if count == 1:
                failure = read_exactly(file, self.data + moves[0].target, end - begin, address + begin)
                continue
            failure = read_exactly(file, window, end - begin, address + begin)
            for i in range(count):
                memcpy(self.data + moves[i].target, window + moves[i].source - begin, moves[i].size)
        return failure

    def read(self, source, numbers, addresses):
        """Fill in the parts of chunks that a file holds as they are. Returns their bytes, or raises EOFError.

        `source` is a descriptor, or a function that fills a buffer from an offset and returns how many bytes came.
        """
        cdef File file = File(-1, <void*>source) if callable(source) else File(source, NULL)
        cdef Array chunks = offsets_in(numbers), places = offsets_in(addresses)
        cdef int64_t i, taken = 0, count = min(chunks.length, places.length)
        cdef int failure = 0
        with nogil:
            for i in range(count):
                failure = self.read_chunk(file, index_at(&chunks, i), index_at(&places, i), &taken)
                if failure:
                    break
        if failure:
            raise EOFError() if failure == ENDS_EARLY else OSError(failure, os.strerror(failure))
        return taken
