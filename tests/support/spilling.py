"""Sources and options for comparing one way of converting with another."""

from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest
from helpers import assert_same_bits, columns
from hypothesis import strategies as st
from strategies import layouts

import sptstore as spt

POLICIES = st.sampled_from([None, None, "sum", "first", "last", "error"])
# Their sums depend on the order of adding, overflow, and cancel.
VALUES = {
    "float64": st.sampled_from([0.0, 0.1, 0.7, 1.0, -1.0, 1e17, -1e17]),
    "float16": st.sampled_from([0.0, 0.1, 1.0, 2048.0, -2048.0]),
    "int8": st.sampled_from([0, 1, -1, 100, -100]),
    "bool": st.booleans(),
    "complex64": st.sampled_from([0, 0.1, 0.3j, 1e9 + 1j]),
}


@contextmanager
def tiny_pieces(batch):
    """So that a few entries cross every kind of boundary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPTSTORE_BATCH", str(batch))
        yield


class Source(NamedTuple):
    tensor: spt.Tensor
    name: str
    writing: dict
    reading: dict

    def saved(self, folder):
        spt.save(path := folder / self.name, self.tensor, fsync=False, **self.writing)
        return path


@st.composite
def sources(draw, suffixes=("tns", "mtx", "h5")):
    suffix = draw(st.sampled_from(suffixes))
    dtype = draw(st.sampled_from([name for name in VALUES if (suffix, name) != ("tns", "complex64")]))
    ndim = 2 if suffix == "mtx" else draw(st.integers(1, 3))
    shape = tuple(draw(st.sampled_from([1, 2, 3, 4, 6])) for _ in range(ndim))
    is_symmetric = suffix == "mtx" and draw(st.booleans())
    shape = (shape[0], shape[0]) if is_symmetric else shape
    point = st.tuples(*(st.integers(0, extent - 1) for extent in shape))
    entries = draw(st.lists(st.tuples(point, VALUES[dtype]), min_size=draw(st.sampled_from([0, 8])), max_size=30))
    if is_symmetric:
        entries = {(max(point), min(point)): value for point, value in entries}
        entries = [*entries.items(), *(((j, i), value) for (i, j), value in entries.items() if i != j)]
    layout = draw(layouts(shape, structured=False)) if suffix == "h5" else "coo_unordered"
    if suffix == "mtx":
        layout = draw(st.sampled_from([layout, layout, "dense"]))
    if layout != "coo_unordered":
        entries = list(dict(entries).items())
    values = np.array([value for _, value in entries], dtype)
    tensor = spt.Tensor.from_coo(columns([point for point, _ in entries], ndim), values, shape, layout=layout)
    writing, reading = {"symmetry": "symmetric"} if is_symmetric else {}, {"dtype": dtype}
    if suffix == "tns":
        writing["dialect"] = draw(st.sampled_from(["frostt", "mlir", "parti"]))
    if suffix == "h5":
        writing["compression"] = draw(st.sampled_from([None, "gzip"]))
    else:
        suffix += draw(st.sampled_from(["", "", ".gz"]))
    return Source(tensor, f"source.{suffix}", writing, reading)


@st.composite
def packings(draw, shape):
    axes = draw(st.none() | st.permutations(range(len(shape))))
    turned = shape if axes is None else tuple(shape[axis] for axis in axes)
    names = st.sampled_from([None, "coo", "csf", "dense", "coo_unordered"])
    return {"axes": axes, "layout": draw(names | layouts(turned, structured=False)), "duplicates": draw(POLICIES)}


def outcome(call):
    """The call's result, or the class of its error."""
    try:
        return call()
    except spt.Error as error:
        return type(error)


def assert_same_storage(actual, expected):
    assert (actual.shape, actual.layout) == (expected.shape, expected.layout)
    for found, wanted in zip(actual.disassemble()[0], expected.disassemble()[0], strict=True):
        assert_same_bits(found, wanted)
    assert_same_bits(actual.values, expected.values)
