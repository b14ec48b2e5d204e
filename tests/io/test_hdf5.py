import io
import json
import os
import zlib

import anndata
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import sparse
from helpers import DATA, NO_ZERO, ROOT, SMALL_FLOATS, assert_same_entries, listed, nonzero, random_tensor, run_python
from hypothesis import given, settings
from hypothesis import strategies as st
from peers import peer
from strategies import models

import sptstore as spt
from sptstore import Tensor

FOLDERS = [DATA / "hdf5", ROOT.parent / "shared" / "public" / "hdf5"]
DENSE = np.array([[0, 1.5, 0, 0], [2, 0, 0, 3], [0, 0, 0, 0]])
CSR = Tensor.from_dense(DENSE, layout="csr")
LARGE = random_tensor(400_000, (3000, 50_000), layout="csr")


def records():
    for folder in FOLDERS:
        if not folder.exists():
            yield pytest.param(None, None, marks=pytest.mark.skip("other projects' files are not beside this checkout"))
            continue
        for record in json.loads((folder / "expected.json").read_text()):
            yield pytest.param(folder / record["file"], record, id=f"{record['file']}:{record['group']}")


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(("path", "record"), list(records()))
def test_files_of_other_tools(path, record, mmap):
    (facts,) = [facts for facts in spt.info(path) if facts.key == record["group"]]
    assert (list(facts.shape), facts.dtype) == (record["shape"], record["dtype"])
    if record.get("fill_value"):
        with pytest.raises(spt.FormatError, match="fill_value 7"):
            spt.load(path)
        return
    tensor = spt.load(path, key=record["group"], mmap=mmap)
    assert (list(tensor.shape), tensor.dtype) == (record["shape"], record["dtype"])
    assert tensor.number_of_entries == record.get(
        "stored_entries", record.get("entries", len(record.get("values", ())))
    )
    coords, values = tensor.entries()
    if "weighted_sum" in record:
        assert ((coords[0] + 1) * (coords[1] + 1) ** 2 * values).sum() == record["weighted_sum"]
        return
    expected = [complex(*value) if isinstance(value, list) else value for value in record["values"]]
    assert listed(Tensor.from_coo(coords, values, tensor.shape)) == list(
        zip(map(tuple, record["coords"]), expected, strict=True)
    )


def test_the_default_tensor_and_truthful_levels():
    assert str(spt.load(DATA / "hdf5/anndata_unsorted.h5ad").layout.levels[1]) == "compressed(nonordered)"
    assert (
        spt.load(DATA / "hdf5/anndata_full.h5ad").dtype
        == spt.load(DATA / "hdf5/anndata06_legacy.h5ad").dtype
        == "float32"
    )
    assert spt.load(DATA / "hdf5/c_pattern_in_group.bsp.h5", dtype="int8", axes=(1, 0)).shape == (6, 4)
    for key in (None, "run", "absent"):
        with pytest.raises(spt.FormatError, match="`key` to one of /run/A, /run/T"):
            spt.load(DATA / "hdf5/py_two_groups.h5", key=key)


def decoded_by_the_specification(group):
    """With h5py alone."""
    header = json.loads(group.attrs["binsparse"])
    descriptor = header["binsparse"]
    named = {"DVEC": "d1", "CVEC": "s1", "DMAT": "d1 d1", "CS": "d1 s1", "DCS": "s1 s1", "COO": "s2"}
    if descriptor["format"] == "custom":
        levels, level, order = [], descriptor["custom"]["level"], descriptor["custom"]["transpose"]
        while level["level_desc"] != "element":
            levels.append(f"{level['level_desc'][0]}{level['rank']}")
            level = level["level"]
    else:
        name = descriptor["format"]
        levels = named.get(name, named.get(name[:-1])).split()
        order = [0] if name in named else [0, 1] if name[-1] == "R" else [1, 0]
    paths, axis = [()], 0
    for level in levels:
        rank = int(level[1:])
        if level[0] == "d":
            paths = [(*path, index) for path in paths for index in range(descriptor["shape"][order[axis]])]
        else:
            tuples = list(zip(*(group[f"indices_{axis + k}"][()].tolist() for k in range(rank)), strict=True))
            ends = group[f"pointers_to_{axis}"][()].tolist() if axis else [0, len(tuples)]
            paths = [
                path + child for path, a, b in zip(paths, ends[:-1], ends[1:], strict=True) for child in tuples[a:b]
            ]
        axis += rank
    assert (paths, len(paths)) == (sorted(set(paths)), descriptor["number_of_stored_values"])
    assert header["sptstore"]["checksums"] == {
        name: zlib.crc32(group[name][()].tobytes()) for name in descriptor["data_types"]
    }
    values = group["values"][()]
    values = values[::2] + 1j * values[1::2] if "complex" in descriptor["data_types"]["values"] else values
    return {
        tuple(path[order.index(d)] for d in range(len(order))): v
        for path, v in zip(paths, values.tolist(), strict=True)
    }


@settings(max_examples=max(300, settings().max_examples))
@given(models(), st.sampled_from([None, "gzip"]))
def test_any_layout_and_dtype_round_trips_and_is_true_binsparse(model, compression):
    tensor, file = model.tensor, io.BytesIO()
    spt.save(file, tensor, format="hdf5", compression=compression)
    loaded = spt.load(io.BytesIO(file.getvalue()))
    assert (loaded.dtype, loaded.equals(tensor)) == (tensor.dtype, True)
    assert [level & ~3 for level in loaded.layout.levels] == [level & ~3 for level in tensor.layout.levels]
    assert (loaded.layout.pos_width, loaded.layout.crd_width) == (tensor.layout.pos_width, tensor.layout.crd_width)
    if loaded.layout == tensor.layout:
        assert_same_entries(loaded, tensor)
    with h5py.File(file) as opened:
        assert nonzero(decoded_by_the_specification(opened)) == nonzero(model.entries)
        binsparse = peer("binsparse")
        assert binsparse.BinsparseTensor.parse(binsparse.HDF5BinsparseContainer(opened)).shape == tensor.shape


def test_padding_comes_back_where_it_was(tmp_path):
    layout = "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])"
    for tensor in [
        Tensor.assemble((1, 4), layout, [[2, 3]], [-0.0, 1.0]),
        Tensor.assemble((2, 4), "bsr:2x2", [[0, 1], [1]], np.zeros(4)),
    ]:
        spt.save(tmp_path / "t.h5", tensor)
        assert_same_entries(spt.load(tmp_path / "t.h5"), tensor)


@pytest.mark.parametrize("dtype", [*SMALL_FLOATS, NO_ZERO], ids=str)
def test_every_small_float_round_trips(tmp_path, dtype):
    every = spt.as_tensor(np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype))
    spt.save(tmp_path / "t.h5", every)
    assert_same_entries(loaded := spt.load(tmp_path / "t.h5"), every)
    assert dtype.itemsize == 1 or loaded.values.tobytes() == every.values.tobytes()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_reference_package_reads_ours_and_we_read_its(tmp_path, layout, compression):
    binsparse, conversions = peer("binsparse"), peer("binsparse.conversions")
    spt.save(tmp_path / "ours.h5", tensor := LARGE.to_layout(layout), compression=compression, threads=3)
    assert (conversions.to_scipy(binsparse.load_binsparse(tmp_path / "ours.h5")) != tensor.to_scipy()).nnz == 0
    binsparse.save_binsparse(conversions.from_scipy(tensor.to_scipy()), tmp_path / "theirs.h5")
    for name in ("ours.h5", "theirs.h5"):
        assert_same_entries(spt.load(tmp_path / name, threads=3), tensor)


def test_threads_read_many_small_chunks_while_others_are_written(tmp_path):
    code = """if True:
        import concurrent.futures, sys, h5py, numpy, sptstore
        array = numpy.arange(200_000.0)
        with h5py.File(sys.argv[1] + "/chunks.h5", "w") as file:
            file.create_dataset("array", data=array, chunks=(64,), compression="gzip")
        def copy(number):
            tensor = sptstore.load(sys.argv[1] + "/chunks.h5", threads=3)
            sptstore.save(path := f"{sys.argv[1]}/{number}.h5", tensor, compression="gzip", fsync=False)
            return numpy.array_equal(sptstore.load(path).values, array)
        print(sum(concurrent.futures.ThreadPoolExecutor(3).map(copy, range(6))))
    """
    assert run_python(code, tmp_path) == "6\n"


def test_higher_ranks_and_unsorted_files_with_the_reference_package(tmp_path):
    binsparse, conversions = peer("binsparse"), peer("binsparse.conversions")
    cube = random_tensor(50, (4, 5, 6))
    spt.save(tmp_path / "ours.h5", cube)
    level = binsparse.load_binsparse(tmp_path / "ours.h5").level
    assert_same_entries(Tensor.from_coo(level.indices, level.level.values, cube.shape), cube)
    binsparse.save_binsparse(conversions.from_sparse(sparse.COO(cube.to_dense())), tmp_path / "cube.h5")
    assert_same_entries(spt.load(tmp_path / "cube.h5"), cube)
    binsparse.save_binsparse(conversions.from_scipy(CSR.to_scipy().tocoo()), tmp_path / "coo.h5")
    with h5py.File(tmp_path / "coo.h5", "r+") as file:
        file["indices_0"][:] = [2, 1, 0]
    assert spt.load(tmp_path / "coo.h5").layout.name == "coo_unordered"


def test_version_1_files_keep_opening():
    expected = np.array([[0, 1.5, 0, 0], [2, 0, 0, 3]])
    with h5py.File(DATA / "hdf5-version-1.h5") as file:
        facts = spt.info(file)
        assert {tensor.key: tensor.layout.name for tensor in facts} == {
            None: "csr",
            "/aos": "coo_aos",
            "/blocks": "bsr:2x2",
            "/groups": None,
            "/loose": None,
        }
        assert facts[0].comment == "version 1"
        for tensor in facts:
            loaded = spt.load(DATA / "hdf5-version-1.h5", key=tensor.key)
            assert (loaded.layout, loaded.dtype) == (tensor.layout, tensor.dtype)
            np.testing.assert_array_equal(loaded.to_dense().astype(complex), expected)


def test_mmap_shares_the_files_pages(tmp_path):
    spt.save(path := tmp_path / "t.h5", LARGE)
    mapped = spt.load(path, mmap=True)
    with open("/proc/self/maps") as maps:
        spans = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps if str(path) in line]
    assert any(low <= mapped.values.ctypes.data < high for low, high in spans)
    spt.save(path, CSR)
    assert_same_entries(mapped, LARGE)


@pytest.mark.filterwarnings("error::sptstore.DataWarning")
def test_keys_add_and_never_replace_unasked(tmp_path):
    spt.save(path := tmp_path / "t.h5", LARGE)
    spt.save(path, CSR, comment="é" * 50_000, binsparse_version="0.1")
    spt.save(path, DENSE, key="a/b")
    before = path.read_bytes()
    for key in (None, "a/b", "/a", "values"):
        with pytest.raises(FileExistsError, match="`overwrite`"):
            spt.save(path, CSR, key=key)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["t.h5"])
    spt.convert(path, path, target_key="a/b", layout="csc", overwrite=True)
    assert [(x.key, x.layout.name, len(x.comment)) for x in spt.info(path)] == [
        (None, "csr", 50_000),
        ("/a/b", "csc", 50_000),
    ]
    spt.save(path, DENSE, overwrite=True)
    assert len(spt.info(path, scan=True)) == 1


def test_groups_as_source_and_target(tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        spt.save(group := file.create_group("g"), CSR, compression="gzip")
        spt.save(group, DENSE, key="inner")
        with pytest.raises(FileExistsError):
            spt.save(group, DENSE)
        assert_same_entries(spt.load(group), CSR)
        spt.save(group, DENSE, overwrite=True)
        assert set(group) == {"inner", "values"}
        assert spt.load(file, key="g/inner").equals(spt.load(group))


def test_h5ad(tmp_path):
    spt.save(path := tmp_path / "t.h5ad", DENSE > 0, comment="mask")
    assert spt.info(path)[0].comment == "mask"
    spt.save(path, CSR.to_layout("dcsc"), compression="gzip", comment="")
    data = anndata.read_h5ad(path)
    assert (data.X.format, (data.X.toarray() == DENSE).all(), list(data.obs_names)) == ("csc", True, ["0", "1", "2"])
    data.obs["kind"] = [1, 2, 3]
    data.write_h5ad(path)
    with pytest.raises(FileExistsError, match="`overwrite`"):
        spt.save(path, CSR)
    with pytest.raises(spt.FormatError, match=r"\.h5"):
        spt.save(path, CSR[0], overwrite=True)
    assert [tensor.key for tensor in spt.info(path)] == ["/X"]


def edited(path, edit, ours=False):
    spt.save(path, CSR)
    with h5py.File(path, "r+") as file:
        header = json.loads(file.attrs["binsparse"])
        header = header if ours else {"binsparse": header["binsparse"]}
        edit(file, header)
        file.attrs["binsparse"] = json.dumps(header)
    return path


def replacing(name, data, **options):
    def edit(file, _header):
        del file[name]
        if isinstance(data, h5py.VirtualLayout):
            data[:] = h5py.VirtualSource("other.h5", name, data.shape)
            file.create_virtual_dataset(name, data)
        elif options:
            file.create_dataset(name, data, **options)
        else:
            file[name] = data

    return edit


def stating(**keys):
    return lambda _file, header: header["binsparse"].update(keys)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (replacing("pointers_to_1", np.int32([0, 1, 3])), "/pointers_to_1 has length 3"),
        (replacing("pointers_to_1", np.int32([0, -(2**31), 3, 3])), "/pointers_to_1 decreases at offset 1"),
        (replacing("indices_1", np.int32([1, 0, 4])), "/indices_1 at offset 2 is 4"),
        (replacing("indices_1", [1.0, 0.0, 3.0]), "/indices_1 must be a flat array of integers"),
        (replacing("values", [1.0, 2.0]), "/values has the shape"),
        (replacing("values", [1, 2, 3]), "/values holds int64"),
        (replacing("values", h5py.ExternalLink("other.h5", "/values")), "/values is an external link"),
        (replacing("values", h5py.SoftLink("/values")), "loop"),
        (replacing("values", h5py.VirtualLayout((3,), float)), "/values is a virtual dataset"),
        (replacing("values", (3,), dtype=float, external=[("other.bin", 0, 24)]), "/values has external storage"),
        (
            replacing("values", (3,), dtype=float, compression=32999, allow_unknown_filter=True),
            "/values needs the compression filter 32999",
        ),
        (stating(shape=[3, -4]), "shape"),
        (stating(shape=[3]), "descriptor"),
        (stating(format="ELL"), "'ELL' is unknown"),
        (stating(version="1.0"), "version"),
        (stating(data_types=None), "data_types"),
        (stating(structure="symmetric_lower"), "square"),
        (stating(custom={"level": {"level_desc": "sparse", "rank": 2, "contiguous": True}}), "contiguous"),
    ],
)
def test_bad_files(tmp_path, edit, message):
    with pytest.raises(spt.FormatError, match=message) as caught:
        spt.load(edited(tmp_path / "t.h5", edit))
    assert caught.value.path == str(tmp_path / "t.h5")


def test_our_own_facts_are_checked(tmp_path):
    for edit, message in [
        (stating(shape=[3, 5]), "descriptor of / does not match"),
        (lambda _, header: header["sptstore"].update(version=3), "version 3, which is newer"),
    ]:
        with pytest.raises(spt.FormatError, match=message):
            spt.load(edited(tmp_path / f"{len(message)}.h5", edit, ours=True))


def test_a_vast_dataset_is_refused_before_it_is_read(tmp_path):
    def with_vast_values(file, header):
        replacing("values", (2**50,), dtype=float, chunks=(8,))(file, header)
        stating(number_of_stored_values=2**50)(file, header)

    with pytest.raises(spt.LimitError):
        spt.load(edited(tmp_path / "stated.h5", with_vast_values))
    with pytest.raises(spt.FormatError, match="but the descriptor needs"):
        spt.load(edited(tmp_path / "unstated.h5", replacing("values", (2**50,), dtype=float, chunks=(8,))))


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_flipped_bit_or_a_cut_is_found(tmp_path, compression):
    spt.save(path := tmp_path / "t.h5", LARGE, compression=compression)
    data = bytearray(path.read_bytes())
    with h5py.File(path) as file:
        offset = file["values"].id.get_offset() or file["values"].id.get_chunk_info(1).byte_offset
    data[offset + 1000] ^= 1
    for damaged, message in [(data, "/values"), (data[: len(data) // 2], "truncated"), (b"", "not an HDF5 file")]:
        path.write_bytes(damaged)
        with pytest.raises(spt.FormatError, match=message):
            spt.load(path, mmap=True)


def test_an_older_mat_file_is_named(tmp_path):
    scipy.io.savemat(tmp_path / "old.mat", {"A": scipy.sparse.eye(3)})
    with pytest.raises(spt.FormatError, match=r"older than v7\.3"):
        spt.load(tmp_path / "old.mat", format="hdf5")


@pytest.mark.parametrize("key", ["", "added"])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_failed_write_leaves_the_old_file(tmp_path, key, compression):
    spt.save(path := tmp_path / "t.h5", CSR)
    before = path.read_bytes()
    code = f"""if True:
        import resource, sys, numpy, sptstore
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        array = numpy.random.default_rng(0).random((700, 700))
        try:
            sptstore.save(sys.argv[1], array, key={key!r}, compression={compression!r})
        except OSError:
            print("raised")
    """
    assert run_python(code, path) == "raised\n"
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["t.h5"])


@pytest.mark.parametrize(("name", "values"), [("t.h5", "values"), ("t.h5ad", "X/data")])
def test_the_compression_none_is_the_default(tmp_path, name, values):
    spt.save(tmp_path / name, LARGE.to_layout("csr"), compression="none")
    with h5py.File(tmp_path / name) as file:
        assert file[values].compression is None


def test_a_triangle_in_blocks_loads_in_its_own_layout(tmp_path):
    layout = spt.Layout(["dense", "loose_compressed", "compressed"], (1, 0, 0), blocks=(4, 1))
    matrix = spt.as_tensor(np.ones((4, 4)), layout=layout)
    spt.save(tmp_path / "t.h5", matrix, symmetry="symmetric")
    assert spt.load(tmp_path / "t.h5").layout == matrix.layout
