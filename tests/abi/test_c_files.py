"""C learns a file's facts, streams it, shares it, selects from it and converts it as Python does."""

import ctypes as c
import gzip
import os
import re
import shlex
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from c_files import Pick, builder_of, file_of, info, next_batch, options, picks, read_all, reader_of
from c_library import CONSTANTS, PROGRESS, Array, Failure, Handle, call, from_memory, int64s, library, view, views
from helpers import BANNER, assert_same_bits, cases, random_tensor
from hypothesis import given
from hypothesis import strategies as st
from spt_tensors import awkward_tensors, with_gaps
from test_c_interface import LAYOUTS, MATRIX, ONE, assert_same, fails, handle_of

import sptstore as spt
from sptstore.cli import main

SYMMETRIC = BANNER.replace("general", "skew-symmetric") + "% two\n% lines\n3 3 2\n2 1 1.5\n3 1 -2\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(name, text):
    with open(name, "wb") as stream:
        stream.write(text if isinstance(text, bytes) else text.encode())
    return name


def loaded_quietly(path, **keywords):
    with warnings.catch_warnings(action="ignore", category=spt.DataWarning):
        return spt.load(path, **keywords)


def test_info_tells_what_a_file_holds():
    found = info(file("a.mtx", SYMMETRIC))
    assert found["comment"] == spt.info("a.mtx")[0].comment and "lines" in found["comment"]
    expected = {"format": "mtx", "field": "real", "symmetry": "skew-symmetric", "dtype": "float64", "shape": (3, 3)}
    assert found.items() >= (expected | {"entries": -1, "listed": 2, "key": None, "dialect": None}).items()
    spt.save("a.spt", tensor := spt.load("a.mtx", layout="csc", dtype="float32"), comment="a\0b")
    expected = {"format": "spt", "field": None, "symmetry": "general", "dtype": "float32", "comment": "a\0b"}
    assert info("a.spt").items() >= (expected | {"entries": 4, "listed": 4, "layout": str(tensor.layout)}).items()
    module = file("a.mlir", "#a = dense<1> : tensor<2xi8>\n#b = sparse<[[1]], [2.5]> : tensor<3xf32>\n")
    assert info(module, key="b").items() >= {"key": "b", "shape": (3,), "dtype": "float32", "entries": 1}.items()


def test_info_reads_rows_only_where_the_header_is_silent():
    assert info(file("a.mtx", BANNER + "9 8 100\n1 1 1\n1 1 1\n1 1 1\n1 1 1\noops\n"))["entries"] == 100
    assert info(file("a.tns", "0 0 1.5\n4 6 2.5\n")).items() >= {"shape": (5, 7), "entries": 2}.items()
    with fails("ERROR_FORMAT", "oops"):
        info(file("b.tns", "1 1 1.5\n" * 9 + "1 oops 2.5\n"))


def joined_parts(path, parts, **members):
    found = [read_all(path, part=part, parts=parts, **members) for part in range(parts)]
    coords, values, facts = zip(*found, strict=True)
    return np.concatenate(coords, axis=1), np.concatenate(values), facts


def in_order(coords, values):
    order = np.lexsort([np.arange(len(values)), *coords])
    return coords[:, order], values[order]


@cases("text.jsonl")
def test_the_parts_of_each_case_give_what_loading_gives(case):
    path = file(f"case{case['suffix']}", bytes.fromhex(case["hex"]) if "hex" in case else case["text"])
    if case["id"] == "mtx-utf16-bom":  # which only Python decodes
        return
    try:
        tensor = loaded_quietly(path)
    except spt.Error:
        return
    base = {}
    try:
        read_all(path)
    except Failure as failure:
        assert "`index_base` to 0" in str(failure)
        base = {"index_base": CONSTANTS["FROM_ZERO"]}
    for parts in (1, 2, 5):
        coords, values, facts = joined_parts(path, parts, **base)
        assert facts[0]["listed"] in (-1, sum(part["read"] for part in facts)) or tensor.ndim == 0
        if tensor.ndim and tensor.layout.name == "coo_unordered":
            for ours, theirs in zip(in_order(coords, values), in_order(*tensor.entries()), strict=True):
                assert_same_bits(ours, theirs)
        else:
            assert spt.Tensor.from_coo(coords, values, tensor.shape).equals(tensor)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\n\r\n% 1 1 1\n"])
@pytest.mark.parametrize("header", ["", "\ufeff" + BANNER + "20 20 12\n"])
def test_a_cut_at_any_byte_loses_and_repeats_nothing(header, ending):
    path = file("a.tns", header + ending.join(f"{n} {13 - n} {n}.5" for n in range(1, 13)))
    for parts in (2, 3, 7, 13, os.path.getsize(path) + 3):
        coords, values, _ = joined_parts(path, parts)
        assert (coords[0].tolist(), values.tolist()) == ([*range(12)], [n + 1.5 for n in range(12)])


@pytest.mark.parametrize("name", ["a.mtx", "a.tns", "a.spt", "a.mlir"])
@pytest.mark.parametrize("layout", ["coo", "csr", "dense"])
def test_parts_of_a_long_file_are_about_equal(name, layout):
    spt.save(name, random_tensor(40_000, (300, 200), layout=layout))
    coords, values, facts = joined_parts(name, 7, memory_limit=1 if name != "a.mlir" else 0)
    for ours, theirs in zip(in_order(coords, values), in_order(*spt.load(name).entries()), strict=True):
        assert_same_bits(ours, theirs)
    assert all(0.9 < 7 * part["read"] / len(values) < 1.1 for part in facts)


@given(awkward_tensors() | st.just(with_gaps()), st.integers(1, 6), st.sampled_from(["0", "97"]))
def test_the_parts_of_any_spt_file_are_its_entries_in_order(tensor, parts, batch):
    spt.save("a.spt", tensor, fsync=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPTSTORE_BATCH", batch)
        coords, values, _ = joined_parts("a.spt", parts)
    np.testing.assert_array_equal(coords, tensor.entries()[0])
    assert values.tobytes() == tensor.entries()[1].tobytes()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", [3, 9, 2500, 3002])
def test_a_bad_line_fails_its_own_part_by_its_number_in_the_file(ending, line):
    lines = [BANNER.strip(), "9 9 3000", *["1 1 1.25"] * 3000]
    lines[line - 1] = "1 10 2"
    path, blamed = file("a.mtx", ending.join(lines)), []
    for part in range(4):
        try:
            read_all(path, part=part, parts=4)
        except Failure as failure:
            blamed.append(failure.line)
    assert blamed == [line]


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_parts_do_not_cut_a_cell_of_several_lines(parts):
    path = file("a.csv", "user,film,review,stars\n" + '1,2,"so\n3,4,so,5\ngood",4.5\n' * 5)
    assert joined_parts(path, parts, columns="user,film,stars")[1].tolist() == [4.5] * 5


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_parts_follow_quotes_wherever_the_first_one_is(plain_rows, ending):
    review = '"so' + '\n3,4,""so"",5' * 900 + '\ngood"'
    rows = [f"{row + 1},2,fine,1.5" for row in range(plain_rows)]
    rows += [f'{row + 1},3,{review},4.5\n7,7,5" disc,2' for row in range(60)]
    path = file("a.csv", "\n".join(["user,film,review,stars", *rows]).replace("\n", ending))
    expected = pd.read_csv(path)
    for parts in (2, 5, 16):
        coords, values, _ = joined_parts(path, parts, columns="user,film,stars")
        np.testing.assert_array_equal(coords, expected[["user", "film"]].T - 1)
        np.testing.assert_array_equal(values, expected["stars"])


def test_a_quote_that_is_never_closed_fails_the_part_that_has_it():
    path = file("a.csv", "user,film,review,stars\n" + "1,2,fine,1.5\n" * 30_000 + '1,2,"so,3\n' + "1,2,x,1\n" * 90_000)
    with fails("ERROR_FORMAT", "quote"):
        read_all(path, part=1, parts=4, columns="user,film,stars")


def test_the_parts_of_a_symmetric_file_that_is_loaded_whole_add_up():
    text = "title\n3 1 1 1\nrsa 2 2 2 0\n(3I2) (2I2) (2F4.1)\n 1 3 3\n 1 2\n 1.5 2.5\n"
    _, values, facts = joined_parts(file("a.rb", text), 2)
    assert sorted(values) == [1.5, 2.5, 2.5]
    assert facts[0]["listed"] in (-1, sum(part["read"] for part in facts))


def test_a_first_row_that_could_be_sizes_is_refused_in_parts_too():
    path = file("a.tns", "9 9 300\n" + "1 1 2\n" * 300)
    with fails("ERROR_FORMAT", "could be the sizes"):
        read_all(path, part=0, parts=3)


def test_a_reader_casts_mirrors_and_learns_the_shape():
    coords, values, facts = read_all(file("a.mtx", SYMMETRIC), capacity=1, dtype=CONSTANTS["FLOAT32"])
    assert spt.Tensor.from_coo(coords, values, (3, 3)).equals(spt.load("a.mtx"))
    assert (values.dtype, facts["read"]) == (np.float32, 2)
    spt.convert("a.mtx", "a.spt")
    assert read_all("a.spt", dtype=CONSTANTS["COMPLEX64"])[1].dtype == np.complex64
    with fails("ERROR_LAYOUT", "1.5"):
        read_all("a.spt", dtype=CONSTANTS["INT8"])
    with reader_of(file("a.tns", "2 7 1.5\n3 1 1\n")) as reader:
        assert not library.spt_reader_facts(reader).contents.has_shape
        call("reader_next", reader, c.c_int64(5), None, None, c.byref(c.c_int64()))
    assert read_all("a.tns")[2]["shape"] == (3, 7)


def test_a_reader_that_has_failed_stays_failed_but_not_for_a_bad_argument():
    with reader_of(file("a.mtx", BANNER + "2 2 2\n1 1 1\n")) as reader:
        with fails("ERROR_ARGUMENT", "`capacity`"):
            next_batch(reader, 0)
        for _ in range(2):
            with fails("ERROR_FORMAT", "ends after 1 of 2"):
                while len(next_batch(reader, 5)[1]):
                    pass
    for part, parts in [(1, 0), (-1, 2), (2, 2), (0, -1)]:
        with fails("ERROR_ARGUMENT", "`part`"):
            read_all("a.mtx", part=part, parts=parts)


@pytest.mark.parametrize("name", ["a.mtx", "a.spt"])
def test_a_pipe_is_streamed_but_not_shared(name):
    spt.save(name, tensor := random_tensor(100, (30, 20), layout="csr"))

    def pipe():
        reading, writing = os.pipe()
        with open(name, "rb") as source, open(writing, "wb") as sink:
            sink.write(source.read())
        return open(reading, "rb")

    with pipe() as source:
        assert_same_bits(read_all(f"/dev/fd/{source.fileno()}", temp_dir=".")[1], tensor.values)
    with pipe() as source, fails("ERROR_ARGUMENT", "regular file"):
        read_all(f"/dev/fd/{source.fileno()}", parts=2)
    with pipe() as source, fails("ERROR_FORMAT", "a part at a time"), file_of(f"/dev/fd/{source.fileno()}"):
        pass


SELECTIONS = [
    (),
    (range(4, 20),),
    ([7, 7, 0, 39], None),
    (None, range(59, -1, -7)),
    (range(2, 41, 5), [3, 1]),
    ([], range(90, 80)),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_selecting_is_as_in_python(layout):
    spt.save("a.spt", tensor := random_tensor(200, (40, 60), layout=layout))
    with file_of("a.spt") as handle, spt.open("a.spt") as lazy:
        assert library.spt_file_facts(handle).contents.copied() == info("a.spt")
        for items in SELECTIONS:
            lists = [slice(None) if item is None else np.array(item, int) for item in items]
            assert_same(Handle("select", handle_of(tensor), *picks(*items), None, None), tensor.select(*lists))
            assert_same(Handle("file_select", handle, *picks(*items), None, None), lazy.select(*lists))
            packed = Handle("file_select", handle, *picks(*items), "csc", options(dtype=CONSTANTS["FLOAT32"]))
            assert_same(packed, lazy.select(*lists).astype("float32").to_layout("csc"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (picks(range(0, 3)), "coordinate 2 is out of range for dimension 0"),
        (picks(None, range(-1, 2)), "coordinate -1 is out of range for dimension 1"),
        (picks(range(1, -(2**63), -(2**63))), "out of range"),
        (picks(range(0, 2**63 - 1, 2**62)), "out of range"),
        (picks([0, 2]), "coordinate 2"),
        (picks(None, None, None), "3 picks"),
        ((None, -1), "-1 picks"),
        ((c.pointer(Pick(3)), 1), "`kind`"),
        ((c.pointer(Pick(CONSTANTS["PICK_LIST"], count=1)), 1), "NULL"),
    ],
)
def test_a_bad_pick_is_refused(arguments, message):
    with fails("ERROR_ARGUMENT", message):
        Handle("select", from_memory(MATRIX), *arguments, None, None)


def test_threads_share_an_open_file():
    spt.save("a.spt", tensor := random_tensor(20_000, (400, 300), layout="csr"))
    found = {}

    def take(row):
        found[row] = Handle("file_select", handle, *picks(range(row, 400, 8)), None, options(duplicates="error"))

    with file_of("a.spt") as handle:
        threads = [threading.Thread(target=take, args=[row]) for row in range(8)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    for row in range(8):
        assert_same(found[row], tensor[row::8])


def test_text_cannot_stay_on_disk():
    with fails("ERROR_FORMAT", "spt_convert it to .spt"), file_of(file("a.mtx", MATRIX)):
        pass


def test_a_builder_gives_what_from_coo_gives():
    coords, values = random_tensor(300, (9, 2**40), layout="coo_unordered", seed=3).astype("float32").entries()
    with builder_of((9, 2**40), "float32") as builder:
        for point, value in zip(coords.T[:100], values[:100], strict=True):
            call("builder_insert", builder, int64s(point), c.byref(c.c_float(value)))
        early = Handle("builder_finish", builder, None, options(dtype=CONSTANTS["FLOAT64"]))
        with fails("ERROR_LAYOUT", "out of range"):
            call("builder_insert", builder, int64s([9, 0]), c.byref(c.c_float(1)))
        with fails("ERROR_LAYOUT", "out of range"):
            call("builder_extend", builder, views([np.array([0, 9]), np.array([0, 0])]), view(np.ones(2)))
        with fails("ERROR_LAYOUT", "float32"):
            call("builder_extend", builder, views([ONE, ONE]), view(np.array([1j])))
        call("builder_extend", builder, views(list(coords[:, 100:])), view(values[100:].astype(np.float64)))
        whole = Handle("builder_finish", builder, "dcsr", options(duplicates="last"))
    assert_same(early, spt.Tensor.from_coo(coords[:, :100], values[:100].astype(np.float64), (9, 2**40)))
    assert_same(whole, spt.Tensor.from_coo(coords, values, (9, 2**40), layout="dcsr", duplicates="last"))
    with builder_of((), "int8") as scalar:
        call("builder_insert", scalar, None, c.byref(c.c_int8(5)))
        assert_same(Handle("builder_finish", scalar, None, None), spt.Tensor.from_dense(np.int8(5)))
    with fails("ERROR_ARGUMENT", "`dtype`"), builder_of((2,), "no_dtype"):
        pass


@pytest.mark.parametrize("batch", ["0", "50"])
@pytest.mark.parametrize("target", ["b.spt", "b.mtx", "b.tns", "b.mlir"])
@pytest.mark.parametrize("source", ["a.mtx", "a.tns", "a.spt"])
def test_converting_gives_python_s_bytes(source, target, batch, monkeypatch):
    half = random_tensor(400, (40, 40)).to_dense()
    writing = {"symmetry": "symmetric"} if source == "a.mtx" else {}
    spt.save(source, spt.as_tensor(half + half.T, layout="csr"), comment="kept", **writing)
    spt.convert(source, f"python-{target}", layout="csc", dtype="float32")
    monkeypatch.setenv("SPTSTORE_BATCH", batch)
    call("convert", source, target, "csc", options(dtype=CONSTANTS["FLOAT32"]), None)
    with open(target, "rb") as ours, open(f"python-{target}", "rb") as theirs:
        assert ours.read() == theirs.read()


def test_a_conversion_keeps_labels():
    spt.save("a.spt", [[1, 2]], labels=(None, ["x", "é"]))
    call("convert", "a.spt", "b.spt", "csc", None, None)
    assert spt.read_labels("b.spt")[1]["name"].tolist() == ["x", "é"]


def test_each_side_of_a_conversion_has_its_options(monkeypatch):
    reading, writing = options(format="mtx"), options(format="spt", compression="none", comment="new")
    call("convert", file("a", MATRIX), "b", "csr", reading, writing)
    assert info("b")["comment"] == "new"
    mapped = Handle("load", "b", None, options(mmap=1))
    assert_same(mapped, spt.load("a", layout="csr"))
    with fails("ERROR_ARGUMENT", "packed"):
        call("convert", "a", "c.spt", None, None, options(compression="gzip"))
    with fails("CANCELLED", "cancelled"):
        call("convert", "a", "c.spt", None, options(progress=PROGRESS(lambda *_: 1)), None)
    monkeypatch.setenv("SPTSTORE_BATCH", "1")
    with fails("ERROR_SYSTEM", "No such file"):
        call("convert", "a", "c.spt", "csr", options(temp_dir="absent"), None)
    assert sorted(os.listdir()) == ["a", "b"]


@pytest.mark.parametrize("name", ["a.h5", "a.mtx.gz", "a.tns.bz2", "a.mtx.xz", "a.tns.zst"])
def test_a_format_that_needs_python_says_how_to_convert_it(name):
    spt.save(name, tensor := random_tensor(9, (4, 4)))
    for attempt in (info, read_all, lambda path: call("convert", path, "b.spt", None, None, None)):
        with fails("ERROR_FORMAT", "needs Python" if name == "a.h5" else "install libarchive-dev") as refusal:
            attempt(name)
    (command,) = re.findall(r"run: sptstore (.*)", str(refusal.value))
    assert main(shlex.split(command.replace("FILE", name))) == 0
    assert_same_bits(Handle("load", "NEW.spt", None, None).entries()[1], tensor.values)


def test_so_do_bytes_a_folder_and_a_target():
    with fails("ERROR_FORMAT", ".gz format, and this library was built without libarchive"):
        from_memory(gzip.compress(MATRIX))
    with fails("ERROR_SYSTEM", "a folder needs Python"):
        info(".")
    with fails("ERROR_FORMAT", "needs Python.*sptstore convert"):
        call("save", "a.h5", from_memory(MATRIX), None)


def test_each_required_pointer_is_checked():
    spt.save("a.spt", np.eye(2))
    out, count = c.pointer(c.c_void_p()), c.pointer(c.c_int64())
    with reader_of("a.spt") as reader, file_of("a.spt") as lazy, builder_of((2,), "int64") as builder:
        calls = {
            "info": ["a.spt", None, out],
            "convert": ["a.spt", "b.spt", None, None, None],
            "reader_open": ["a.spt", None, out],
            "reader_next": [reader, c.c_int64(1), None, None, count],
            "select": [from_memory(MATRIX), *picks(None), None, None, out],
            "file_open": ["a.spt", None, out],
            "file_select": [lazy, *picks(None), None, None, out],
            "builder_new": [1, int64s([2]), CONSTANTS["INT8"], out],
            "builder_insert": [builder, int64s([1]), count],
            "builder_extend": [builder, views([ONE]), view(ONE)],
            "builder_finish": [builder, None, None, out],
        }
        for name, arguments in calls.items():
            for place, argument in enumerate(arguments):
                if not isinstance(argument, int | c.c_int64 | Array | None):
                    with fails("ERROR_ARGUMENT", "is NULL"):
                        call(name, *arguments[:place], None, *arguments[place + 1 :])
    assert not library.spt_reader_facts(None) and not library.spt_file_facts(None)
    for name in ("facts_release", "reader_close", "file_close", "builder_release"):
        getattr(library, f"spt_{name}")(None)


def test_advice_is_what_a_c_program_can_follow():
    with pytest.raises(Failure, match="0 is SPT_FROM_ZERO"):
        Handle("load", file("zero.mtx", BANNER + "2 2 1\n0 1 1\n"), None, None)
    with pytest.raises(Failure, match="set skip_count_check"):
        Handle("load", file("long.mtx", BANNER + "2 2 1\n1 1 1\n2 2 1\n"), None, None)
    with pytest.raises(Failure, match="end the name with one of") as caught:
        call("convert", file("a.mtx", SYMMETRIC), "out.xyz", None, None, None)
    suffixes = re.findall(r" (\.[\w.]*\w)", str(caught.value))
    assert ".spt" in suffixes
    for suffix in suffixes:
        call("convert", "a.mtx", f"out{suffix}", None, None, None)
