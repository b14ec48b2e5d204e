"""Parts of HDF5 datasets, however they are stored: the right elements, from only the chunks that hold them."""

import collections
import io
import itertools
import math
import zlib
from contextlib import ExitStack, contextmanager

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sptstore as spt
from sptstore._core.call import Call
from sptstore.io.adapters.hdf5.arrays import ArrayReader
from sptstore.io.adapters.hdf5.chunks.decoding import DeflatedChunks
from sptstore.io.adapters.hdf5.opening import open_file
from sptstore.io.streams import Source

FILTERS = [
    {},
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True},
    {"compression": "lzf"},
    {"fletcher32": True},
]


@contextmanager
def reading(source, **options):
    """The file's dataset `m`, as a function from bounds (start, stop, start, ...) to elements."""
    with ExitStack() as stack:
        file = open_file(source if isinstance(source, h5py.Group) else Source(source, stack), stack)
        reader, dataset = ArrayReader(Call(**options), None, file, {}, {}), file.root["m"]
        yield lambda bounds: reader.ranges(dataset, *np.array(bounds, np.int64).reshape(-1, 2).T)


def written(path, array, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("m", data=array, **options)
    return path


@st.composite
def datasets(draw):
    """The options of a file and of its dataset, and the box that is written."""
    shape = draw(st.sampled_from([(20_000,), (150, 130), (3000, 3), (3, 3000), (20, 30, 25), (9, 8, 11, 13)]))
    options = {"shape": shape, "dtype": draw(st.sampled_from(["<f8", "<f8", "<i4", "<c16", ">f4", ">i8", ">c16"]))}
    options["fillvalue"] = np.array(7, options["dtype"])
    if draw(st.integers(0, 5)):
        options["chunks"] = tuple(draw(st.sampled_from([n, n // 2 + 1, n // 3, n // 7 + 1, 2])) for n in shape)
        options["maxshape"] = tuple(draw(st.sampled_from([n, n, 2 * n, None])) for n in shape)
        options |= draw(st.sampled_from(FILTERS))
    file = draw(st.sampled_from([{}, {"libver": "latest"}, {"libver": "latest"}, {"userblock_size": 512}]))
    return file, options, tuple(slice(draw(st.sampled_from([0, 0, 0, n // 2])), None) for n in shape)


def requests(shape, rng):
    """Bounds, in an order that lets each find what the one before has kept."""
    size, row = math.prod(shape), shape[-1]
    yield from ([], [5, 5], [size - 1, size], [0, 3, 3, 3, 3, 9])
    for count in (1, 3, 500):
        yield np.sort(rng.integers(0, size + 1, 2 * count))
    yield np.arange(row // 2, size, row).repeat(2) + np.tile([0, 1], size // row)
    cuts = [0, *np.sort(rng.integers(0, size, 6)), size]
    yield from itertools.pairwise(cuts)
    yield [0, size]


@given(
    datasets(), st.sampled_from(["path", "path", "object", "group"]), st.sampled_from([None, 1, 400_000]), st.randoms()
)
def test_ranges_are_numpys(tmp_path_factory, dataset, kind, memory_limit, random):
    (file_options, options, box), rng = dataset, np.random.default_rng(random.getrandbits(32))
    expected, path = np.full(options["shape"], 7, options["dtype"]), tmp_path_factory.mktemp("chunks") / "t.h5"
    with h5py.File(path, "w", **file_options) as file:
        expected[box] = rng.integers(0, 10**6, expected[box].shape)
        file.create_dataset("m", **options)[box] = expected[box]
    with h5py.File(path) as file:
        source = {"path": path, "object": io.BytesIO(path.read_bytes()), "group": file}[kind]
        with reading(source, threads=2, memory_limit=memory_limit) as read:
            for bounds in requests(expected.shape, rng):
                parts = [expected.ravel()[start:stop] for start, stop in np.reshape(bounds, (-1, 2))]
                np.testing.assert_array_equal(read(bounds), np.concatenate([[], *parts]))


@pytest.mark.parametrize("options", [{}, {"chunks": (9_000,)}, {"chunks": (9_000,), **FILTERS[3]}])
def test_ranges_that_several_threads_share(tmp_path, options):
    array, rng = np.arange(1_500_000), np.random.default_rng(0)
    with reading(written(tmp_path / "t.h5", array, **options), threads=3) as read:
        for bounds in ([3, len(array)], np.sort(rng.integers(0, len(array), 3000))):
            np.testing.assert_array_equal(read(bounds), np.concatenate([*map(np.arange, bounds[::2], bounds[1::2])]))


@pytest.fixture
def inflated(monkeypatch):
    """How often each chunk is inflated."""
    counts, inflate = collections.Counter(), DeflatedChunks.inflated

    def counted(self, number, deflated):
        counts[number] += 1
        return inflate(self, number, deflated)

    monkeypatch.setattr(DeflatedChunks, "inflated", counted)
    return counts


def test_a_column_inflates_only_its_own_chunks_and_each_once(tmp_path, inflated):
    array = np.arange(60_000.0).reshape(200, 300)
    with reading(written(tmp_path / "t.h5", array, chunks=(50, 100), compression="gzip"), threads=1) as read:
        np.testing.assert_array_equal(read([[n, n + 1] for n in range(150, array.size, 300)]), array[:, 150])
    assert inflated == {1: 1, 4: 1, 7: 1, 10: 1}


@pytest.mark.parametrize("memory_limit", [None, "1MB"])
@pytest.mark.parametrize("window", [30, 5000])
def test_a_walk_inflates_tall_chunks_at_most_twice(tmp_path, inflated, memory_limit, window):
    array = np.arange(80_000.0).reshape(1000, 80)
    path = written(tmp_path / "t.h5", array, chunks=(500, 8), compression="gzip", shuffle=True)
    with reading(path, threads=1, memory_limit=memory_limit) as read:
        parts = [read([start, min(start + window, array.size)]) for start in range(0, array.size, window)]
    np.testing.assert_array_equal(np.concatenate(parts), array.ravel())
    assert len(inflated) == 20
    assert max(inflated.values()) <= (1 if memory_limit is None else 2)


def test_nothing_is_kept_of_a_file_that_its_owner_may_change(tmp_path):
    path = written(tmp_path / "t.h5", np.zeros((100, 100)), chunks=(100, 10), compression="gzip")
    with h5py.File(path, "r+") as file, spt.open(file) as lazy:
        assert lazy[0, 0] == 0
        file["m"][1, 0] = 5
        assert lazy[1, 0] == 5


@pytest.mark.parametrize("compression", ["gzip", "lzf"])
def test_a_chunk_beyond_the_memory_limit_is_refused(tmp_path, compression):
    path = written(tmp_path / "t.h5", np.zeros((2000, 1000)), chunks=(2000, 1000), compression=compression)
    with pytest.raises(spt.LimitError, match=r"a chunk of .*/m.*`memory_limit`"):
        spt.convert(path, tmp_path / "t.mtx", layout="coo", memory_limit="8MB")
    spt.convert(path, tmp_path / "t.mtx", layout="coo", memory_limit="500MB")


@pytest.mark.parametrize("source", [str, lambda path: io.BytesIO(path.read_bytes())], ids=["path", "object"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: zlib.compress(data)[:-1],
        lambda data: zlib.compress(data)[:-4] + bytes(4),
        lambda data: zlib.compress(data[:-8]),
        lambda data: zlib.compress(data * 1000),
        lambda data: data[:100],
    ],
    ids=["cut", "checksum", "short", "long", "not deflated"],
)
def test_a_damaged_chunk_is_found_by_any_read_that_touches_it(tmp_path, source, damage):
    array = np.arange(4000.0)
    with h5py.File(path := written(tmp_path / "t.h5", array, chunks=(1000,), compression="gzip"), "r+") as file:
        file["m"].id.write_direct_chunk((2000,), damage(array[2000:3000].tobytes()))
    with reading(source(path)) as read:
        np.testing.assert_array_equal(read([1999, 2000, 3000, 3001]), [1999, 3000])
        with pytest.raises(spt.FormatError, match="/m is damaged at offset 2000"):
            read([2000, 2001])


@pytest.mark.parametrize("source", [str, lambda path: io.BytesIO(path.read_bytes())], ids=["path", "object"])
def test_a_chunk_that_skipped_a_filter(tmp_path, source):
    array = np.arange(4000.0)
    with h5py.File(path := written(tmp_path / "t.h5", array, chunks=(1000,), **FILTERS[3]), "r+") as file:
        file["m"].id.write_direct_chunk((2000,), zlib.compress(array[2000:3000].tobytes(), 0), filter_mask=1)
    np.testing.assert_array_equal(spt.load(source(path)).values, array)
