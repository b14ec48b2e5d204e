"""What each command does and says. These run in this process, which is quicker."""

import gzip
import inspect
import io
import json
import os
import re
import shlex
import shutil
from collections import namedtuple
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import BANNER, DATA, ROOT, random_tensor
from matplotlib.image import imread

import sptstore as spt
from sptstore import cli
from sptstore._core.io.formats import FORMATS

RING, CONSTANTS = ROOT / "examples" / "ring.mtx", ROOT / "examples" / "constants.mlir"
Done = namedtuple("Done", "status out err")


@pytest.fixture
def sptstore(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = cli.run(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Done(status, *capfd.readouterr())

    return run


def file(name, text):
    Path(name).write_bytes(text.encode("utf-8", "surrogateescape"))
    return name


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_help_has_examples_that_parse(sptstore, name):
    status, out, _ = sptstore(name, "--help")
    examples = re.findall(r"sptstore ([^|)\n]*)", out.partition("examples:")[2])
    assert (status, {cli.make_parser().parse_args(shlex.split(line)).command for line in examples}) == (0, {name})


def test_help_names_every_format(sptstore):
    assert set(FORMATS) <= set(sptstore("--help")[1].split())


def test_convert_has_every_option_of_the_python_call():
    flags = vars(cli.make_parser().parse_args(["convert", "a", "b"]))
    set_by_the_command = {"overwrite", "exist_ok", "progress", "report", "concat_axis", "join"}
    assert set(inspect.signature(spt.convert).parameters) - set(flags) == set_by_the_command


def test_convert_replaces_only_with_force(sptstore):
    assert sptstore("convert", RING, "out.tns.gz", "--layout", "csc").status == 0
    refused = sptstore("convert", RING, "out.tns.gz", "--dtype", "bfloat16")
    assert (refused.status, "--force" in refused.err, spt.load("out.tns.gz").dtype) == (1, True, float)
    assert sptstore("convert", RING, "out.tns.gz", "--dtype", "bfloat16", "--force").status == 0
    assert spt.load("out.tns.gz").dtype.name == "bfloat16"


def test_hdf5_keys_need_force_only_to_replace(sptstore):
    statuses = [sptstore("convert", RING, "o.h5", "--target-key", key).status for key in ("a", "b")]
    assert (statuses, "--force" in sptstore("convert", RING, "o.h5", "--target-key", "a").err) == ([0, 0], True)
    assert sptstore("convert", "o.h5", "o.h5", "--source-key", "a", "--target-key", "b", "--force").status == 0
    assert "--source-key to one of /a, /b" in sptstore("convert", "o.h5", "o.mtx").err


def test_convert_says_what_it_wrote(sptstore):
    source = file("in.mtx", BANNER.replace("general", "symmetric") + "2 2 3\n2 1 1\n1 1 1\n2 1 1\n")
    said = sptstore("convert", source, "out.h5", "--layout", "csr").err
    assert said.startswith(
        "wrote out.h5: 2 x 2 float64, 3 entries, csr, symmetric triangle expanded, 2 duplicates merged"
    )
    assert "2 x 2 f32," in sptstore("convert", source, "out.mlir", "--element-type", "f32").err
    assert sptstore("convert", source, "quiet.h5", "--quiet") == (0, "", "")
    spt.save("large.tns", tensor := random_tensor(30_000, (99, 99), layout="coo_unordered"))
    said = sptstore("convert", "large.tns", "large.h5", "--layout", "csc", "--memory-limit", "100kB").err
    assert f"{tensor.nnz - spt.load('large.h5').nnz:,} duplicates merged" in said
    assert "spill files" in said


@pytest.mark.parametrize("name", ["t.mtx", "t.tns.gz", "t.h5", "t.h5ad", "t.mlir"])
@pytest.mark.parametrize("memory_limit", ["1GB", "100kB"])
def test_a_file_converts_onto_itself(sptstore, name, memory_limit):
    spt.save(name, tensor := random_tensor(5000, (300, 200)))
    os.symlink(name, link := f"link-{name}")
    assert sptstore("convert", name, link, "--axes", "1,0").status == 1
    assert sptstore("convert", name, link, "--dtype", "int8", "--force").status == 1
    assert spt.load(name).equals(tensor)
    assert sptstore("convert", name, link, "--axes", "1,0", "--memory-limit", memory_limit, "--force").status == 0
    assert spt.load(name).equals(tensor.T)


def test_a_file_onto_itself_never_loses_its_other_contents(sptstore):
    shutil.copy(DATA / "hdf5" / "anndata_full.h5ad", "cells.h5ad")
    file("code.mlir", "func.func @f() {\n  %0 = arith.constant dense<1> : tensor<2xi8>\n  return\n}\n")
    for name, flags in {"cells.h5ad": ["--source-key", "X"], "code.mlir": []}.items():
        before = Path(name).read_bytes()
        done = sptstore("convert", name, name, "--force", *flags)
        assert (done.status, "lose the rest" in done.err, Path(name).read_bytes()) == (1, True, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["convert", "short.mtx", "o.mtx"], "--source-field"),
        (["convert", RING, "o.mtx", "--target-field", "pattern"], "--target-field"),
        (["convert", "zero.mtx", "o.mtx"], "zero.mtx, line 3: index 0 .* set --index-base to 0"),
        (["info", "short.mtx", "--scan"], " --field"),
        (["check", "zero.mtx"], "set --index-base to 0"),
        (["spy", CONSTANTS], " --key"),
        (["diff", RING, "zero.mtx"], "set --b-index-base to 0"),
        (["diff", CONSTANTS, RING], "--a-key"),
        (["diff", RING, RING, "--memory-limit", "9"], " --memory-limit"),
    ],
)
def test_bad_data_names_the_flag_that_cures_it(sptstore, arguments, message):
    file("short.mtx", BANNER + "2 2 1\n1 1\n")
    file("zero.mtx", BANNER + "2 2 1\n0 1 1\n")
    done = sptstore(*arguments)
    assert (done.status, done.out, "`" in done.err, sorted(os.listdir())) == (1, "", False, ["short.mtx", "zero.mtx"])
    assert re.match(f"sptstore: .*{message}", done.err)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["convert", RING, "o.txt"], "give --to"),
        (["convert", RING, "o.mtx", "--dtype", "text"], "such as bool"),
        (["convert", RING, "o.mtx", "--shape", "3,a"], "whole numbers"),
        (["convert", RING, "o.mtx", "--layout", "crs"], "give dense, csr"),
        (["convert", RING, "o.mtx", "--threads", "0"], "--threads must be"),
        (["convert", RING, "o.mtx", "--memory-limit", "lots"], "--memory-limit must be"),
        (["convert", RING, "o.mtx", "--temp-dir", "absent"], "not a folder"),
        (["convert", RING, "o.mtx", "--compression", "gzip"], "--compression is for .*HDF5"),
        (["convert", RING, "o.mtx", "--forc"], "unrecognized"),
        (["diff", "-", "-"], "only one"),
        (["diff", RING, RING, "--rtol", "nan"], "--rtol"),
        (["spy", RING, "--dims", "0,2"], "--dims must be"),
        (["spy", RING, "-o", "o.pdf"], "--output is a PNG"),
    ],
)
def test_bad_usage(sptstore, arguments, message):
    done = sptstore(*arguments)
    assert (done.status, bool(re.search(message, done.err)), os.listdir()) == (2, True, [])


def test_control_characters_never_reach_the_terminal(sptstore):
    control = "\x1b]0;title\x07\x9b\u202e"
    text, bad = file(f"{control}\udcff.tns", f"# {control}\udcff\n1 1.5\n"), file("bad.tns", f"1 1\n1 {control}\n")
    with h5py.File("keys.h5", "w") as keys:
        keys[f"a{control}"] = keys[f"b\n{control}"] = [1]
    for arguments in [
        *([command, name] for command in ("info", "check", "spy") for name in (text, "keys.h5")),
        ["info", text, "--json"],
        ["info", f"absent{control}"],
        ["info", text, text],
        ["check", bad],
        ["convert", text, f"{control}.mtx"],
    ]:
        shown = "".join(sptstore(*arguments)[1:])
        assert (shown.replace("\n", "").isprintable(), "1b]0;title" in shown) == (True, True), arguments


def test_info_reads_only_the_header(sptstore):
    assert sptstore("info", file("cut.mtx", BANNER + "% a note\n10 20 5\nnonsense\n")).out == (
        "format    mtx\nshape     10 x 20\ndtype     float64\nfield     real\nsymmetry  general\nentries   5\n"
        "density   2.5%\nlayout    coo_unordered\ncomment   a note\n"
    )
    assert "entries   8 in the file;" in sptstore("info", RING).out
    assert re.findall("key +(.*)", sptstore("info", CONSTANTS).out) == ["bias", "weights", "ones"]
    spt.save("wide.h5", spt.Tensor.from_coo([[0]] * 30, [1], [2**62] * 30))
    assert "density   1.21e-558%" in sptstore("info", "wide.h5").out


def test_info_as_json(sptstore):
    name = file("t.tns", "1 1 inf\n3 2 0\n3 2 -4\n3 2 nan\n")
    (facts,) = json.loads(sptstore("info", name, "--json", "--scan").out, parse_constant=pytest.fail)
    assert facts.pop("layout_bytes")["dense"] == 48
    assert {name: fact for name, fact in facts.items() if fact is not None} == {
        **{"format": "tns", "dialect": "frostt", "shape": [3, 2], "dtype": "float64", "layout": "coo_unordered"},
        **{"number_of_entries": 4, "density": 4 / 6, "duplicates": 2, "explicit_zeros": 1, "empty_slices": [1, 0]},
        **{"is_sorted": True, "sort_order": [0, 1], "value_range": [-4, "inf"]},
    }


@pytest.mark.parametrize(("name", "shape"), [("t.mtx", (400, 300)), ("t.h5", (400, 300)), ("t.tns", (9, 10**9, 50))])
@pytest.mark.parametrize("memory_limit", ["1GB", "50kB"])
def test_a_scan_agrees_with_the_loaded_tensor(sptstore, name, shape, memory_limit):
    spt.save(name, random_tensor(9000, shape, layout="coo_unordered"))
    (facts,) = json.loads(sptstore("info", name, "--json", "--scan", "--memory-limit", memory_limit).out)
    tensor = spt.load(name)
    coords, values = tensor.entries()
    assert facts["duplicates"] == tensor.nnz - tensor.to_layout("coo").nnz
    assert facts["empty_slices"] == [extent - len(set(row)) for extent, row in zip(shape, coords, strict=True)]
    assert (facts["value_range"], facts["is_sorted"]) == ([values.min(), values.max()], name == "t.h5")
    assert facts["layout_bytes"].pop("dense") == 8 * tensor.num_elements
    assert facts["layout_bytes"] == {layout: tensor.to_layout(layout).nbytes for layout in facts["layout_bytes"]}


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_check_shows_the_offending_line(sptstore, encode, ending):
    rows = [f"{row} 1 0.5" for row in range(1, 200_000)]
    Path("t.tns").write_bytes(encode(ending.join([*rows, "7 seven 7", *rows[:9]]).encode()))
    status, _, err = sptstore("check", "t.tns")
    assert (status, err.startswith("sptstore: t.tns, line 200000: ")) == (1, True)
    assert err.endswith("\n  200000 | 7 seven 7\n")


def test_check_points_into_a_long_line(sptstore):
    err = sptstore("check", file("t.mlir", f"dense<[{'1, ' * 500}x{', 1' * 500}]> : tensor<1001xi8>")).err
    _message, line, pointer = err.splitlines()
    assert (line[pointer.index("^")], len(line) < 120) == ("x", True)


@pytest.mark.parametrize("memory_limit", ["1GB", "50kB"])
def test_check_finds_what_loading_would(sptstore, memory_limit):
    spt.save("t.h5", tensor := random_tensor(9000, (400, 300)))
    good = sptstore("check", "t.h5", "--memory-limit", memory_limit)
    assert good == (0, f"t.h5: ok, 400 x 300 float64, {tensor.nnz:,} entries\n", "")
    with h5py.File("t.h5", "r+") as stored:
        stored["values"][8000] += 1
    file("both.mtx", BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n")
    for name, message in [("t.h5", "checksum"), ("both.mtx", "--symmetry")]:
        done = sptstore("check", name, "--memory-limit", memory_limit)
        assert (done.status, message in done.err) == (1, True)


def test_diff(sptstore):
    a = file("a.tns", "1 1 100\n2 2 nan\n1 2 1\n1 2 2\n2 1 0\n2 3 5\n")
    spt.save("b.h5", np.array([[101, 3, 0.25], [0, np.nan, 0]], np.float32))
    assert sptstore("diff", a, "b.h5", "--show", "2") == (
        1,
        "3 values differ; coordinates count from 0\n"
        "at      A      B\n(0, 0)  100.0  101.0\n(0, 2)  0.0    0.25\n... and 1 more\n",
        "",
    )
    assert sptstore("diff", a, "b.h5", "--rtol", "0.01", "--atol", "0.25", "--show", "0").out == "1 value differs\n"
    assert sptstore("diff", a, "b.h5", "--atol", "5") == (0, "", "")
    assert sptstore("diff", a, RING) == (1, "the shapes differ: 2 x 3 and 4 x 4\n", "")
    exact = [file(f"{n}.mlir", f"dense<{n}> : tensor<i64>") for n in (2**53, 2**53 + 1)]
    assert f"{2**53}  {2**53 + 1}" in sptstore("diff", *exact).out


@pytest.mark.parametrize(
    ("a", "b", "flag", "too_little", "enough"),
    [
        (np.uint64(2**64 - 1), np.uint64(2**64 - 4), "--atol", 2.5, 3),
        (np.uint64(2**64 - 1), np.float64(2**64), "--atol", 0.5, 1),
        (np.int64(-(2**62) - 2047), np.int64(-(2**62) - 2049), "--atol", 1.5, 2),
        (np.uint64(2**63), np.int64(-(2**63)), "--rtol", 1.99, 2),
        (np.float64(1.7e308), np.float64(-1.7e308), "--rtol", 1.99, 2),
        (np.complex128(0), np.complex128(1.7e308 + 1.7e308j), "--rtol", 0.99, 1),
        (np.float64(5e-324), np.float64(1.5e-323), "--atol", 5e-324, 1e-323),
    ],
)
def test_diff_measures_gaps_at_the_ends_of_each_type(sptstore, a, b, flag, too_little, enough):
    spt.save("a.h5", np.array([a]))
    spt.save("b.h5", np.array([b]))
    assert [sptstore("diff", "a.h5", "b.h5", flag, str(gap)).status for gap in (too_little, enough)] == [1, 0]


def test_head_and_spy_are_python_calls_too(sptstore):
    spt.save("t.spt", spt.as_tensor([[0, 4, 0], [7, 0, 8]], layout="csr"), labels=(None, ["a", "b", "c"]))
    coords, values, names = spt.head("t.spt", 2, select=(slice(None), ["c", "b"]), axes=(1, 0))
    assert (coords.tolist(), values.tolist(), names) == ([[1, 0], [0, 1]], [4, 8], (["b", "c"], None))
    coords, values, names = spt.head("t.spt", 0, dtype="int8")
    assert (coords.shape, values.dtype, names) == ((2, 0), "int8", (None, []))
    pattern = spt.spy("t.spt", dims=(1, 0))
    assert (pattern.shape, pattern.steps, pattern.counts.tolist()) == ((2, 3), (1, 1), [[0, 1], [1, 0], [0, 1]])


def test_spy_projects_and_bins(sptstore, monkeypatch):
    monkeypatch.setenv("LINES", "10")
    monkeypatch.setenv("COLUMNS", "10")
    name = file("t.tns", "1 1 1 1\n2 1 2 1\n1 2 1 1\n8 2 3 1\n1 2 8 1\n")
    assert sptstore("spy", name, "--dims", "2,0").out == (
        "t.tns: 8 x 2 x 8, 5 entries, on dimensions 2 and 0\n"
        "┌────────┐\n│██      │\n│      ░░│\n│        │\n│░░      │\n└────────┘\n"
        "each square is 2 x 2 cells; ░ is 1 entry and █ is 3\n"
    )


def test_spy_shows_structure_where_every_square_is_full(sptstore, monkeypatch):
    monkeypatch.setenv("LINES", "14")
    rng, size = np.random.default_rng(0), 80_000

    def picture(*parts):
        coords = np.concatenate(parts, axis=1)
        spt.save("a.h5", spt.Tensor.from_coo(coords, np.ones(coords.shape[1], bool), (size, size)))
        return [line[1:-1:2] for line in sptstore("spy", "a.h5").out.splitlines()[2:-2]]

    noise = rng.integers(0, size, (2, 320_000))
    assert picture(noise) == ["█" * 8] * 8
    diagonal = rng.integers(0, size // 8, (2, 80_000)) + np.arange(80_000) % 8 * (size // 8)
    faint_row = rng.integers(0, [[size // 8], [size]], (2, 8_000))
    assert picture(noise, diagonal, faint_row)[:3] == ["█▒▒▒▒▒▒▒", "░▓░░░░░░", "░░▓░░░░░"]


@pytest.mark.parametrize(
    ("shape", "count"), [((), 1), ((5,), 1), ((0, 3), 0), ((3, 3), 0), ((2**63 - 1, 2**63 - 1), 1)], ids=str
)
def test_spy_takes_any_shape(sptstore, shape, count):
    coords = np.array([[extent - 1] * count for extent in shape], np.int64).reshape(len(shape), count)
    spt.save("t.h5", spt.Tensor.from_coo(coords, np.ones(count), shape))
    assert sptstore("spy", "t.h5").out.count("██") == count
    assert sptstore("spy", "t.h5", "-o", "t.png") == (0, "", "")


def test_spy_draws_the_entries_where_they_are(sptstore):
    name = file("$t^$.mtx", BANNER + "2 2 1\n1 2 1\n")
    assert [sptstore("spy", name, "-o", "t.png", *force).status for force in ([], [], ["--force"])] == [0, 1, 0]
    red, green, blue, _alpha = imread(io.BytesIO(Path("t.png").read_bytes())).transpose(2, 0, 1)
    rows, columns = np.nonzero((red != green) | (green != blue))
    assert rows.mean() < 0.35 * len(red) and columns.mean() > 0.65 * len(red.T) and len(rows) > 0.15 * red.size


@pytest.mark.parametrize("target", ["out.h5", "out.h5ad", "out.spt", "out.tns"])
@pytest.mark.parametrize("layout", ["bsr:2x2", "dense", "csc", "coo_unordered"])
def test_the_summary_counts_what_the_file_holds_however_it_was_made(sptstore, target, layout, monkeypatch):
    coords = np.random.default_rng(0).integers(0, 20, (2, 90))
    spt.save("in.mtx", spt.Tensor.from_coo(coords, np.ones(90), (20, 20), layout="coo_unordered"))
    lines = []
    for batch in ("0", "7"):
        monkeypatch.setenv("SPTSTORE_BATCH", batch)
        lines.append(sptstore("convert", "in.mtx", target, "--layout", layout, "--force").err.partition(" (")[0])
    assert lines[0] == lines[1]
    # Text has no layout, so there the count is that of the tensor that was listed.
    held = spt.load("in.mtx", layout=layout) if target == "out.tns" else spt.load(target)
    assert f" {held.nnz} entries" in lines[0]
