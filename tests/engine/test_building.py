import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from helpers import assert_same_entries, cases, columns, listed, random_tensor

import sptstore as spt
from sptstore import Tensor

TWO_OF_FOUR = "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])"


def vector_layout(widths):
    return f"#sparse_tensor.encoding<{{ map = (i) -> (i : compressed), {widths} }}>"


@cases("layouts.jsonl")
def test_the_arrays_are_mlirs(case):
    shape, dtype = case["shape"], case["dtype"].replace("f", "float").replace("i", "int")
    tensor = Tensor.from_coo(
        columns(case["coords"], len(shape)), np.array(case["values"], dtype), shape, layout=case["encoding"]
    )
    assert (tensor.number_of_entries, list(tensor.level_sizes)) == (case["number_of_entries"], case["level_sizes"])
    assert (str(tensor.layout), tensor.layout.coo_start) == (case["encoding"], case.get("coo_start"))
    for level, coordinates in case["coordinates"].items():
        assert tensor.coordinates(int(level)).tolist() == coordinates
    if "flag" in case:
        assert sorted(listed(tensor)) == sorted(zip(map(tuple, case["coords"]), case["values"], strict=True))
        arrays = [
            array for level in case["positions"] for array in (case["positions"][level], case["coordinates"][level])
        ]
        if "coo_start" in case:
            arrays[-1] = np.reshape(case["coordinates_buffer"], (-1, 2))
        assert Tensor.assemble(shape, case["encoding"], arrays, case["stored_values"]).equals(tensor)
        return
    for level, positions in case["positions"].items():
        assert tensor.positions(int(level)).tolist() == positions
    assert tensor.values.tolist() == case["stored_values"]
    if "coordinates_buffer" in case:
        assert tensor.coordinates_buffer().tolist() == case["coordinates_buffer"]


@pytest.mark.parametrize("shape", [(3000, 2000), (3, 40), (2 * 10**6, 10), (1, 10**9)])
@pytest.mark.parametrize("threads", [1, 3])
def test_large_csr_and_csc_are_scipys(shape, threads):
    rng = np.random.default_rng(0)
    coords, values = [rng.integers(0, extent, 600_000) for extent in shape], rng.integers(1, 9, 600_000)
    ours = Tensor.from_coo(coords, values, shape, layout="csr", threads=threads)
    theirs = scipy.sparse.coo_array((values, coords), shape).tocsr()
    pairs = [(ours, theirs)] + ([(ours.to_layout("csc", threads=threads), theirs.tocsc())] if shape[1] < 10**6 else [])
    for tensor, matrix in pairs:
        np.testing.assert_array_equal(tensor.positions(1), matrix.indptr)
        np.testing.assert_array_equal(tensor.coordinates(1), matrix.indices)
        np.testing.assert_array_equal(tensor.values, matrix.data)


@pytest.mark.parametrize(
    "layout",
    [
        "csf:2,0,1",
        "coo_aos",
        "dense",
        "(i, j, k) -> (i : compressed, j : dense, k : loose_compressed)",
        "(i, j, k) -> (j : compressed(nonunique), i : singleton, k floordiv 4 : compressed, k mod 4 : dense)",
        "(i, j, k) -> (i : dense, j : dense, k floordiv 4 : dense, k mod 4 : structured[4, 4])",
    ],
)
def test_tensors_of_many_ranges_round_trip(layout):
    source = random_tensor(400_000, (60, 700, 80))
    tensor = source.to_layout(layout, threads=3)
    assert_same_entries(Tensor.assemble(tensor.shape, tensor.layout, *tensor.disassemble()).to_layout("coo"), source)
    np.testing.assert_array_equal(tensor[7:50, 3:, 5:9].to_dense(), source.to_dense()[7:50, 3:, 5:9])


def test_memory_follows_the_entries_and_not_the_shape():
    places = [10**18 - 1 - 10**17 * step for step in range(10)]
    tensor = Tensor.from_coo([places, places[::-1]], np.arange(1, 11), (10**18, 10**18), layout="dcsr")
    assert (tensor.num_elements, tensor.nbytes) == (10**36, (2 + 11) * 4 + 30 * 8)
    assert tensor[places[2], places[7]] == tensor.to_layout("dcsc").T[places[7], places[2]] == 3
    assert tensor[10**17 :, :].number_of_entries == 9
    assert tensor.equals(tensor.to_layout("coo"))
    with pytest.raises(spt.LimitError, match="memory"):
        tensor.to_dense()


def test_rank_64():
    tensor = random_tensor(300, (2**62,) * 64, layout="csf")
    assert listed(tensor.T.to_layout("coo_aos")) == sorted((point[::-1], value) for point, value in listed(tensor))


def test_widths():
    def built(coordinate, layout, extent=2**40, **options):
        return Tensor.from_coo([[coordinate]], [1.0], (extent,), layout=layout, **options)

    assert built(5, "coo", 2**31).coordinates(0).dtype == built(5, "coo").positions(0).dtype == np.int32
    assert (
        built(5, "coo", 2**31 + 1).coordinates(0).dtype
        == built(5, "coo", 9, index_width=64).positions(0).dtype
        == np.int64
    )
    assert built(5, "(i) -> (i : compressed)", 9).coordinates(0).dtype == np.int64
    assert built(5, "coo", index_width=32).coordinates(0).dtype == np.int32
    for coordinate, width, dtype in [(255, 8, "uint8"), (65535, 16, "uint16"), (2**32 - 1, 32, "uint32")]:
        tensor = built(coordinate, vector_layout(f"crdWidth = {width}"))
        assert (tensor.coordinates(0).dtype, tensor[coordinate], tensor.layout.crd_width) == (dtype, 1, width)
        with pytest.raises(spt.LayoutError, match=f"coordinate {coordinate + 1} is too wide"):
            built(coordinate + 1, tensor.layout)
    narrow = Tensor.from_dense(np.ones(255), layout=vector_layout("posWidth = 8"))
    assert spt.concatenate([narrow, narrow]).positions(0).tolist() == [0, 510]
    with pytest.raises(spt.LayoutError, match="position 256 is too wide"):
        Tensor.from_dense(np.ones(256), layout=narrow.layout)


def test_an_underfull_group_is_padded_in_order():
    tensor = Tensor.from_coo([[0, 0, 0, 0], [3, 4, 5, 6]], [7, 8, 0, 0], (1, 12), layout=TWO_OF_FOUR)
    assert (tensor.coordinates(2).tolist(), tensor.values.tolist()) == ([0, 3, 0, 1, 0, 1], [0, 7, 8, 0, 0, 0])


def test_only_an_unordered_nonunique_layout_keeps_input_order():
    tensor = Tensor.from_coo([[2, 0, 2], [1, 1, 1]], [1, 2, 3], layout="coo_unordered")
    assert (tensor.shape, listed(tensor)) == ((3, 2), [((2, 1), 1), ((0, 1), 2), ((2, 1), 3)])


@pytest.mark.parametrize(
    ("coords", "options", "message"),
    [
        ([[0, 4, 1], [0, 1, 2]], {}, "entry 1 has the coordinate 4, out of range for dimension 0"),
        ([[0, 1, 1], [0, 1, -1]], {}, "negative coordinate -1"),
        (np.array([[0, 1, 1], [0, 1, 2**63]], np.uint64), {}, "9223372036854775808, out of range"),
        ([[0, 1, 1.5], [0, 1, 2]], {}, "integers"),
        ([[0, 1], [0, 1]], {}, "3 values, but 2 coords"),
        ([[0, 1, 2]], {}, "one row for each"),
        ([[0, 1, 1], [0, 2, 2]], {"duplicates": "error", "layout": "csc"}, r"duplicate entries at \(1, 2\)"),
        ([[0, 1, 1], [0, 1, 2]], {"duplicates": "max"}, "sum, first, last or error"),
        ([[0, 1, 1], [0, 1, 2]], {"layout": "bsr:2x3"}, "block size 3 does not divide the extent 8"),
        ([[1, 1, 1], [4, 5, 7]], {"layout": TWO_OF_FOUR}, r"\(1, 7\) overfills"),
        ([[0, 1, 1], [0, 1, 2]], {"layout": "(i, j) -> (i : batch, j : compressed)"}, "batch"),
        ([[0, 1, 1], [0, 1, 2]], {"layout": "(i, j) -> (i : compressed, j : singleton)"}, "second child"),
        ([[0, 1, 1], [0, 1, 2]], {"layout": "csf:0,1,2"}, "rank 3"),
    ],
)
def test_bad_input(coords, options, message):
    with pytest.raises(spt.LayoutError, match=message):
        Tensor.from_coo(coords, [1.0, 2.0, 3.0], (4, 8), **options)


def test_csr_with_2_to_the_40_rows_is_refused():
    with pytest.raises(spt.LimitError, match="memory_limit"):
        Tensor.from_coo([[0], [0]], [1.0], (2**40, 2), layout="csr")


def test_num_elements():
    shapes = [(), (3, 0), (2**32, 2**32), np.array([2**62] * 3), (None, 0)]
    assert list(map(spt.num_elements, shapes)) == [1, 0, 2**64, 2**186, None]
    with pytest.raises(spt.LayoutError):
        spt.num_elements((-1, 2))


def test_arrays_are_read_only_copies_that_outlive_their_tensor():
    coords, values = np.arange(10**6, dtype=np.int32)[None], np.ones(10**6)
    tensor = Tensor.from_coo(coords, values)
    views = tensor.coordinates(0), tensor.values
    coords[:] = values[:] = 0
    del tensor
    gc.collect()
    assert (views[0][-1], views[1].sum()) == (10**6 - 1, 10**6)
    with pytest.raises(ValueError, match="WRITEABLE"):
        views[1].flags.writeable = True


def test_what_a_tensor_refuses():
    tensor = Tensor.from_dense(np.eye(2), layout="csr")
    assert repr(tensor) == "<Tensor shape=(2, 2) dtype=float64 layout=csr entries=2>"
    for ask in [
        lambda: tensor.positions(0),
        lambda: tensor.coordinates(2),
        tensor.coordinates_buffer,
        lambda: tensor.transpose([0, 0]),
    ]:
        with pytest.raises(spt.LayoutError):
            ask()
    for key in [2, (0, -3), (0, 0, 0), True, 0.0, None, [2], (..., ...)]:
        with pytest.raises(IndexError):
            tensor[key]
    for ask in [lambda: np.asarray(tensor), Tensor, lambda: spt.concatenate([tensor, None])]:
        with pytest.raises(TypeError):
            ask()
    with pytest.raises(spt.LayoutError, match="extent 1 in dimension 1"):
        spt.concatenate([tensor, tensor[:, :1]])


def test_threads_share_one_tensor():
    tensor = random_tensor(200_000, (500, 900), layout="csr")
    dense = tensor.to_dense()

    def use(row):
        return (tensor.to_layout("csc")[row].to_dense() == dense[row]).all() and tensor.T.T.equals(tensor)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(use, range(24)))


def test_builder():
    builder = spt.Builder((4, 2**40), "int8")
    for step in range(1000):
        builder.insert((step % 4, 2**39), np.int64(step % 2) if step < 8 else 0.0)
    first = builder.finish(layout="dcsr")
    builder.extend([[0], [3]], [5.0])
    for bad in [((4, 0), 1), ((0, -1), 1), ((0,), 1), ((0, 2**64), 1), ((0, 0), 128), ((0, 0), 0.5), ((0, 0), 2**70)]:
        with pytest.raises(spt.LayoutError):
            builder.insert(*bad)
    with pytest.raises(spt.LayoutError, match="300"):
        builder.extend([[0, 1], [0, 1]], [1, 300])
    assert builder.number_of_entries == 1001
    assert (first.dtype, first.values.tolist()) == (np.int8, [0, 2, 0, 2])
    assert listed(builder.finish(duplicates="first"))[:3] == [((0, 3), 5), ((0, 2**39), 0), ((1, 2**39), 1)]


@pytest.mark.parametrize("shape", [(3000, 5000), (70_001, 65_537), (7, 900_000), (900_000, 7), (5, 10**7)])
@pytest.mark.parametrize(("dtype", "skew"), [("int8", 1), ("float64", 1), ("float32", 9), ("complex128", 1.3)])
def test_csr_to_csc_matches_the_general_path(shape, dtype, skew):
    rng = np.random.default_rng(0)
    coords = [(extent * rng.random(700_000) ** skew).astype(int) for extent in shape]
    values = rng.integers(0, 9, 700_000).astype(dtype)
    csr = spt.Tensor.from_coo(coords, values, shape, layout="csr", duplicates="last")
    expected = csr.to_layout("coo").to_layout("csc")
    for threads in (1, 3):
        csc = csr.to_layout("csc", threads=threads)
        np.testing.assert_array_equal(csc.positions(1), expected.positions(1))
        assert_same_entries(csc, expected)
        assert_same_entries(csc.to_layout("csr", threads=threads), csr)


def test_several_levels_that_keep_the_input_order():
    layout = spt.Layout(["compressed(nonunique, nonordered)"] * 2)
    tensor = spt.Tensor.from_coo([[1, 0, 1], [2, 2, 0]], [1, 2, 3], layout=layout)
    assert tensor.entries()[0].tolist() == [[1, 0, 1], [2, 2, 0]]
    assert tensor.positions(1).tolist() == [0, 1, 2, 3]
