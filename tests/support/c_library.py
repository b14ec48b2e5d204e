"""sptstore.h through ctypes, so that the C functions can be compared with the Python ones."""

import ctypes as c
import re
import weakref
from pathlib import Path

import numpy as np

import sptstore as spt

HEADER = (Path(spt.get_include()) / "sptstore.h").read_text()
CONSTANTS = {name: int(value) for name, value in re.findall(r"SPT_(\w+) = (\d+)", HEADER)}
DTYPE_NAMES = {code: name.lower() for name, code in CONSTANTS.items() if re.match("BOOL|U?INT|B?FLOAT|COMPLEX", name)}
PROGRESS = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_int64, c.c_int64)
TRANSFER = c.CFUNCTYPE(c.c_int64, c.c_void_p, c.c_void_p, c.c_int64)
RELEASE = c.CFUNCTYPE(None, c.c_void_p)


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("line", c.c_int64), ("message", c.c_char * 512))


class Array(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_int64), ("stride", c.c_int64), ("dtype", c.c_int))

    def numpy(self):
        dtype = np.dtype(DTYPE_NAMES[self.dtype])
        size = max(0, (self.length - 1) * self.stride + 1) * dtype.itemsize
        return np.frombuffer(c.string_at(self.data, size), dtype)[:: self.stride]


class Options(c.Structure):
    """As ABI version 1 has it, which later libraries must go on taking."""

    _fields_ = (
        ("struct_size", c.c_size_t),
        *((name, c.c_char_p) for name in ("format", "key", "dialect", "field", "symmetry")),
        ("shape", c.POINTER(c.c_int64)),
        ("ndim", c.c_int),
        ("index_base", c.c_int),
        ("comment", c.c_char_p),
        ("skip_fsync", c.c_int),
        ("threads", c.c_int),
        ("memory_limit", c.c_int64),
        ("progress", PROGRESS),
        ("progress_context", c.c_void_p),
        ("duplicates", c.c_char_p),
        ("dtype", c.c_int),
        ("index_width", c.c_int),
    )


# By its soname, which finds the copy that the Python modules have loaded.
library = c.CDLL("libsptstore.so", use_errno=True)
for name in ("values", "positions", "coordinates", "coordinates_buffer"):
    getattr(library, f"spt_{name}").restype = Array
for name in ("number_of_entries", "level_size", "block_size", "encoding"):
    getattr(library, f"spt_{name}").restype = c.c_int64
library.spt_shape.restype = c.POINTER(c.c_int64)


class Failure(Exception):
    def __init__(self, error):
        super().__init__(error.message.decode())
        self.status, self.line = error.status, error.line


def plain(argument):
    return str(argument).encode() if isinstance(argument, str | Path) else argument


def options(**members):
    return c.pointer(Options(**{"struct_size": c.sizeof(Options)} | {k: plain(v) for k, v in members.items()}))


def int64s(numbers):
    return (c.c_int64 * len(numbers))(*numbers)


def view(array):
    stride = array.strides[0] // array.itemsize
    described = Array(array.ctypes.data, len(array), stride, CONSTANTS[array.dtype.name.upper()])
    described.owner = array
    return described


def views(arrays):
    described = (Array * len(arrays))(*map(view, arrays))
    described.owners = arrays
    return described


def call(name, *arguments):
    """Call a function whose last argument is the error."""
    error = Error(99, 99, b"stale")
    status = getattr(library, f"spt_{name}")(*map(plain, arguments), c.byref(error))
    assert status == error.status
    assert bool(error.message) == bool(status)
    if status:
        raise Failure(error)


class Handle:
    """The tensor that a function makes, whose last arguments are `out` and the error."""

    def __init__(self, name, *arguments):
        self._as_parameter_ = out = c.c_void_p(1)
        try:
            call(name, *arguments, c.byref(out))
        except Failure:
            assert out.value is None
            raise
        self.release = weakref.finalize(self, library.spt_tensor_release, out)

    def encoding(self):
        text = c.create_string_buffer(library.spt_encoding(self, None, c.c_size_t(0)) + 1)
        library.spt_encoding(self, text, c.c_size_t(len(text)))
        return text.value.decode()

    def entries(self, capacity=700):
        ndim, dtype = library.spt_ndim(self), DTYPE_NAMES[library.spt_values(self).dtype]
        start, count, batches = 0, c.c_int64(1), []
        while count.value:
            coords, values = np.empty((capacity, ndim), np.int64), np.empty(capacity, dtype)
            buffers = c.c_void_p(coords.ctypes.data), c.c_void_p(values.ctypes.data)
            call("entries", self, c.c_int64(start), c.c_int64(capacity), *buffers, c.byref(count))
            batches.append((coords[: count.value], values[: count.value]))
            start += count.value
        return np.concatenate([coords for coords, _ in batches]).T, np.concatenate([values for _, values in batches])


def from_memory(text, layout=None, **members):
    return Handle("load_memory", text, c.c_size_t(len(text)), layout, options(**members))


def from_coo(coords, values, shape=None, layout=None, **members):
    extents = None if shape is None else int64s(shape)
    return Handle("from_coo", len(coords), extents, views(list(coords)), view(values), layout, options(**members))


def assemble(shape, layout, arrays, values, release=None):
    stored = views([array.reshape(-1) for array in arrays]), len(arrays), view(values)
    return Handle("assemble", len(shape), int64s(shape), layout, *stored, release, None, None)
