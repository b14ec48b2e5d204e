"""What a solver needs of C: a writer, parts of files, copies in its own types, and the facts of what it loaded."""

import ctypes as c
import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from c_files import Facts, LaterOptions, Pick, file_of, info, picks
from c_library import (
    CONSTANTS,
    PROGRESS,
    Array,
    Failure,
    Handle,
    call,
    from_memory,
    int64s,
    library,
    plain,
    view,
    views,
)
from helpers import BANNER, assert_same_bits, random_tensor
from hypothesis import given, settings
from hypothesis import strategies as st
from spt_tensors import awkward_tensors, with_gaps
from test_c_interface import LAYOUTS, MATRIX, ONE, assert_same, fails, handle_of

import sptstore as spt

ZERO, FROM_ONE = CONSTANTS["FROM_ZERO"], CONSTANTS["FROM_ONE"]
SYMMETRIC = BANNER.replace("general", "symmetric") + "% note\n3 3 3\n1 1 4\n2 1 1.5\n3 1 -2\n"


class Options(c.Structure):
    _fields_ = (
        *LaterOptions._fields_,
        ("picks", c.POINTER(Pick)),
        ("pick_count", c.c_int64),
        ("reserved", c.c_void_p * 20),
    )


library.spt_default_options.restype = Options
library.spt_tensor_facts.restype = c.POINTER(Facts)


def options(*items, **members):
    chosen = library.spt_default_options()
    chosen.picks, chosen.pick_count = picks(*items)
    for name, value in ({"skip_fsync": 1} | members).items():
        setattr(chosen, name, plain(value))
    return c.pointer(chosen)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def batches_of(size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPTSTORE_BATCH", str(size))
        yield


def test_the_default_options_have_a_size_that_never_changes():
    assert bytes(library.spt_default_options()) == bytes(Options(struct_size=384))
    later = options()
    later.contents.reserved[19] = 1
    with fails("ERROR_ARGUMENT", "older library"):
        Handle("load", "a.mtx", None, later)


def open_writer(path, shape, dtype="float64", layout=None, **members):
    writer = c.c_void_p(1)
    try:
        described = len(shape), int64s(shape), CONSTANTS[dtype.upper()], layout
        call("writer_open", path, *described, options(**members), c.byref(writer))
    except Failure:
        assert writer.value is None
        raise
    return writer


def append(writer, coords, values):
    call("writer_append", writer, views(list(np.asarray(coords))), view(np.asarray(values)))


@given(
    st.sampled_from(["a.spt", "a.mtx", "a.tns", "a.mlir"]),
    st.sampled_from([None, *LAYOUTS]),
    st.lists(st.integers(0, 40), max_size=5),
    st.sampled_from([0, 1, 16]),
    st.sampled_from([None, "last"]),
    st.booleans(),
)
def test_a_writer_gives_the_bytes_that_saving_gives(name, layout, counts, batch, duplicates, is_sorted):
    rng, shape = np.random.default_rng(sum(counts)), (6, 9)
    coords = np.array([rng.integers(0, extent, sum(counts)) for extent in shape], np.int16)
    coords, values = coords[:, np.lexsort(coords[::-1])] if is_sorted else coords, rng.integers(-3, 4, sum(counts))
    with batches_of(batch):
        writer = open_writer(name, shape, "float32", layout, duplicates=duplicates, overwrite=1)
        for part in np.split(np.arange(len(values)), np.cumsum(counts)):
            append(writer, coords[:, part], values[part])
        call("writer_close", writer)
    packing = {"layout": layout or "coo", "duplicates": duplicates or "sum"}
    tensor = spt.Tensor.from_coo(coords, values.astype("float32"), shape, **packing)
    spt.save(expected := f"b{Path(name).suffix}", tensor, fsync=False, overwrite=True)
    assert Path(name).read_bytes() == Path(expected).read_bytes()


@pytest.mark.parametrize("batch", [0, 1])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (10**12, 2, 10**12)])
def test_a_writer_takes_any_shape(shape, batch):
    count = 0 if 0 in shape else 3
    coords = np.array([[extent - 1] * count for extent in shape], np.int64).reshape(len(shape), count)
    with batches_of(batch):
        append(writer := open_writer("a.spt", shape), coords, np.ones(count))
        call("writer_close", writer)
    assert spt.load("a.spt").equals(spt.Tensor.from_coo(coords, np.ones(count), shape))


def test_a_writer_goes_through_the_disk_under_a_limit_and_keeps_its_own_texts():
    matrix, comment = scipy.sparse.random_array((3000, 2000), density=0.05, rng=0), c.create_string_buffer(b"mine")
    for folder in ("absent", os.getcwd()):
        members = {"memory_limit": 1 << 22, "temp_dir": folder, "comment": c.cast(comment, c.c_char_p)}
        writer = open_writer("a.spt", matrix.shape, layout="csc", **members)
        if folder == "absent":
            with fails("ERROR_SYSTEM", "spill file"):
                append(writer, matrix.coords, matrix.data)
            library.spt_writer_abandon(writer)
    comment.value = b"gone"
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    append(writer, matrix.coords, matrix.data)
    call("writer_close", writer)
    assert (spt.load("../a.spt").to_scipy() != matrix).nnz == 0 and spt.info("../a.spt")[0].comment == "mine"
    assert sorted(os.listdir("..")) == ["a.spt", "elsewhere"]


@pytest.mark.parametrize("batch", [0, 1])
@pytest.mark.parametrize("ending", ["abandoned", "bad entry", "bad value", "duplicate", "not symmetric", "cancelled"])
def test_a_writer_that_does_not_finish_leaves_the_old_file_whole(ending, batch):
    Path("a.mtx").write_bytes(MATRIX)
    is_cancelled = []
    members = {"duplicates": "error", "symmetry": "symmetric", "progress": PROGRESS(lambda *_: len(is_cancelled))}
    with batches_of(batch):
        writer = open_writer("a.mtx", (3, 3), "int8", **members)
    append(writer, [[0, 1], [0, 1]], [1, 2])
    if ending == "abandoned":
        library.spt_writer_abandon(writer)
    elif ending.startswith("bad"):
        words = "out of range" if ending == "bad entry" else "300"
        for attempt in ([[3 if ending == "bad entry" else 2], [2]], [300]), ([[2], [2]], [1]):
            with fails("ERROR_LAYOUT", words):
                append(writer, *attempt)
        with fails("ERROR_LAYOUT", words):
            call("writer_close", writer)
    else:
        append(writer, {"duplicate": [[1], [1]], "not symmetric": [[2], [0]], "cancelled": [[2], [2]]}[ending], [5])
        is_cancelled += [1] * (ending == "cancelled")
        with pytest.raises(Failure, match={"duplicate": r"\(1, 1\)", "cancelled": "cancel"}.get(ending, "symmetric")):
            call("writer_close", writer)
    assert os.listdir() == ["a.mtx"] and Path("a.mtx").read_bytes() == MATRIX


def test_a_writer_refuses_what_it_can_before_any_entries():
    Path("noted.mtx").write_text(SYMMETRIC)
    for status, words, path, layout in [
        ("ERROR_SYSTEM", "No such file", "absent/a.spt", None),
        ("ERROR_FORMAT", "needs Python", "a.h5", None),
        ("ERROR_FORMAT", "holds a comment", "noted.mtx", None),
        ("ERROR_LAYOUT", "does not divide", "a.spt", "bsr:2x2"),
    ]:
        with fails(status, words):
            open_writer(path, (3, 3), layout=layout)
    assert os.listdir() == ["noted.mtx"]


@pytest.mark.parametrize("name", ["a.mtx", "a.tns", "a.spt", "a.mlir", "bare.tns", "symmetric.mtx"])
@pytest.mark.parametrize("items", [(range(10, 25),), (None, [7, 3, 7]), (range(39, 0, -2), range(5, 5))], ids=str)
def test_picks_take_a_part_of_any_file(name, items):
    half = scipy.sparse.random_array((40, 40), density=0.3, rng=0)
    matrix = (half + half.T + scipy.sparse.eye_array(40)).tocsr()
    spt.save(name, matrix, **{"symmetry": "symmetric"} if name.startswith("symm") else {})
    if name == "bare.tns":
        Path(name).write_text(Path(name).read_text().split("\n", 1)[1])
    for axis, item in enumerate(items):
        matrix = matrix if item is None else matrix[:, list(item)] if axis else matrix[list(item)]
    expected = spt.as_tensor(matrix.sorted_indices())
    for batch in (0, 7):
        with batches_of(batch):
            assert_same(part := Handle("load", name, "csr", options(*items)), expected)
            call("convert", name, "b.spt", "csr", options(*items), options())
        assert library.spt_tensor_facts(part).contents.copied()["shape"] == (40, 40)
        assert spt.load("b.spt").equals(expected)


def test_bad_picks_are_refused():
    Path("a.mtx").write_bytes(MATRIX)
    with fails("ERROR_ARGUMENT", "coordinate 2 is out of range"):
        Handle("load", "a.mtx", None, options(range(3)))
    for count, words in [(1, "`picks` is NULL"), (-1, "-1 picks"), (2**32, "4294967296 picks")]:
        with fails("ERROR_ARGUMENT", words):
            Handle("load", "a.mtx", None, options(picks=None, pick_count=count))
    with fails("ERROR_FORMAT", "onto itself"):
        call("convert", "a.mtx", "a.mtx", None, options(range(1)), None)


def partition(path, dimension, parts):
    with file_of(path) as file:
        call("file_partition", file, dimension, parts, bounds := int64s([-1] * (parts + 1)), None)
    return list(bounds)


def assert_cuts_are_nearest(bounds, coordinates, extent, block=1):
    assert (bounds[0], bounds[-1]) == (0, extent) and bounds == sorted(bounds)
    assert all(bound % block == 0 for bound in bounds) or len(coordinates) == 0
    coordinates, parts = np.sort(coordinates // block), len(bounds) - 1
    possible = np.append(np.unique(coordinates, return_index=True)[1], len(coordinates))
    for part, bound in enumerate(bounds):
        ideal = len(coordinates) * part // parts
        assert abs(np.searchsorted(coordinates, bound // block) - ideal) == abs(possible - ideal).min()


@settings(max_examples=settings().max_examples // 2)
@given(awkward_tensors() | st.just(with_gaps()), st.integers(1, 9), st.sampled_from([0, 97]))
def test_each_cut_of_any_file_is_as_near_as_can_be(tensor, parts, batch):
    spt.save("a.spt", tensor, fsync=False)
    for dimension, coordinates in enumerate(tensor.entries()[0]):
        block = library.spt_block_size(handle := handle_of(tensor), dimension)
        with batches_of(batch):
            bounds = partition("a.spt", dimension, parts)
        is_ordered = not library.spt_level_type_of(handle, 0) & CONSTANTS["NONORDERED"]
        is_searched = is_ordered and library.spt_level_dimension(handle, 0) == dimension
        assert_cuts_are_nearest(bounds, coordinates, tensor.shape[dimension], block if is_searched else 1)


@pytest.mark.parametrize("layout", ["csr", "dcsr", "coo", "csc", "coo_unordered"])
@pytest.mark.parametrize("symmetry", [None, "symmetric"])
def test_skewed_rows_are_cut_alike_in_every_layout(layout, symmetry):
    rng, extent = np.random.default_rng(0), 5000 if layout in ("csr", "csc") else 10**12
    pairs = np.unique(np.sort((extent ** rng.random((2, 9000))).astype(np.int64) - 1, axis=0), axis=1)
    rows, columns = np.unique(np.hstack([pairs, pairs[::-1]]), axis=1)
    tensor = spt.Tensor.from_coo([rows, columns], np.ones(len(rows)), (extent, extent), layout=layout)
    spt.save("a.spt", tensor, symmetry=symmetry)
    assert_cuts_are_nearest(partition("a.spt", 0, 16), rows, extent)


def test_a_partition_needs_a_dimension_and_parts():
    spt.save("a.spt", np.eye(2))
    for dimension, parts, words in [(2, 1, "no dimension 2"), (-1, 1, "no dimension -1"), (0, 0, "at least 1")]:
        with fails("ERROR_ARGUMENT", words):
            partition("a.spt", dimension, parts)


def export(handle, arrays, values, base=ZERO):
    described = (Array * len(arrays))(*(Array() if array is None else view(array) for array in arrays))
    call("export", handle, described, len(arrays), Array() if values is None else view(values), base, None)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("index_type", "value_type", "step"), [("int64", "float32", 1), ("uint16", "complex128", 2)])
@pytest.mark.parametrize("base", [ZERO, FROM_ONE])
def test_export_fills_buffers_of_any_type_and_nothing_past_them(layout, index_type, value_type, step, base):
    tensor = random_tensor(2000, (60, 90), layout=layout)
    arrays, values = tensor.disassemble()
    expected = [array.reshape(-1).astype(index_type) + (base == FROM_ONE) for array in arrays]
    expected.append(values.astype(value_type))
    buffers = [np.full(step * (len(array) + 1), 77, array.dtype) for array in expected]
    *indices, stored = (buffer[::step] for buffer in buffers)
    export(handle_of(tensor), indices, stored, base)
    for buffer, array in zip(buffers, expected, strict=True):
        assert_same_bits(buffer[::step][:-1], array)
        assert (np.delete(buffer, np.arange(len(array)) * step) == 77).all()


def test_export_gives_scipy_s_arrays_of_a_large_matrix_and_leaves_out_what_is_not_wanted():
    matrix = scipy.sparse.random_array((1200, 1000), density=0.95, format="csr", rng=0)
    columns, values = np.empty(matrix.nnz, np.int16), np.empty(matrix.nnz, np.float32)
    export(handle := handle_of(spt.as_tensor(matrix)), [None, columns], None, FROM_ONE)
    export(handle, [None, None], values)
    assert (columns == matrix.indices + 1).all() and (values == matrix.data.astype(np.float32)).all()


def test_export_refuses_what_does_not_fit():
    handle = handle_of(spt.Tensor.from_coo([[0, 1], [5, 127]], [1.0, 2.5], (2, 200), layout="csr"))
    rows, columns, values = np.zeros(3, np.int8), np.zeros(2, np.int8), np.zeros(2)
    for status, words, arguments in [
        (
            "ERROR_ARGUMENT",
            "array 1 of `level_arrays` has room for 1 elements, and needs 2",
            ([rows, columns[1:]], None),
        ),
        ("ERROR_ARGUMENT", "`values` has room for 0 elements, and needs 2", ([rows, columns], values[:0])),
        ("ERROR_ARGUMENT", "`base`", ([rows, columns], values, 0)),
        ("ERROR_LAYOUT", "has 2 level arrays, not 1", ([rows], values)),
        ("ERROR_LAYOUT", "must be integers", ([rows, values], values)),
    ]:
        with fails(status, words):
            export(handle, *arguments)
    assert not rows.any()
    with fails("ERROR_LAYOUT", "the index 128 does not fit the int8 of array 1"):
        export(handle, [rows, columns], values, FROM_ONE)
    with fails("ERROR_LAYOUT", "the value 2.5"):
        export(handle, [None, None], columns)
    export(handle, [rows, columns], values)
    assert columns.tolist() == [5, 127]


@pytest.mark.parametrize("name", ["a.mtx", "a.spt", "a.tns", "a.mlir"])
def test_a_tensor_has_the_facts_of_its_file_or_stream(name):
    Path("source.mtx").write_text(SYMMETRIC)
    spt.convert("source.mtx", name, layout=None if name == "a.mtx" else "csr")
    for handle in (Handle("load", name, "csc", None), from_memory(Path(name).read_bytes(), format=name[2:])):
        found, expected = library.spt_tensor_facts(handle).contents.copied(), info(name)
        # Counting the rows of text is for spt_info.
        assert found == expected | ({"entries": -1, "listed": -1} if name in ("a.tns", "a.mlir") else {})
        assert (found["comment"], found["shape"]) == ("note", (3, 3))
    assert not library.spt_tensor_facts(Handle("transpose", handle, None)) and not library.spt_tensor_facts(None)
    assert not library.spt_tensor_facts(Handle("select", handle, *picks(None), None, None))


def test_rows_without_a_header_have_their_shape_among_the_facts():
    handle = from_memory(b"1 5 2.5\n3 1 1\n", format="tns")
    assert library.spt_tensor_facts(handle).contents.copied()["shape"] == (3, 5)


def test_each_required_pointer_is_checked():
    spt.save("a.spt", np.eye(2))
    with file_of("a.spt") as lazy:
        calls = {
            "writer_open": ["b.spt", 1, int64s([2]), CONSTANTS["INT8"], None, None, c.pointer(c.c_void_p())],
            "writer_append": [writer := open_writer("b.spt", (2,)), views([ONE]), view(ONE)],
            "writer_close": [writer],
            "file_partition": [lazy, 0, 1, int64s([0, 0]), None],
            "export": [from_memory(MATRIX, "csr"), (Array * 2)(), 2, Array(), ZERO, None],
        }
        for name, arguments in calls.items():
            for place, argument in enumerate(arguments):
                if not isinstance(argument, int | Array | None):
                    with fails("ERROR_ARGUMENT", "is NULL"):
                        call(name, *arguments[:place], None, *arguments[place + 1 :])
    library.spt_writer_abandon(writer)
    library.spt_writer_abandon(None)


def test_a_reader_refuses_picks_that_it_would_ignore():
    spt.save("eye.mtx", np.eye(2))
    with fails("ERROR_ARGUMENT", "call spt_load"):
        call("reader_open", "eye.mtx", options(range(1)), c.byref(c.c_void_p()))
