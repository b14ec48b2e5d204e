"""`iter_entries` and `open`."""

import io
import itertools
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import BANNER, assert_same_bits, listed, nonzero, random_tensor
from hypothesis import assume, given
from hypothesis import strategies as st
from spilling import assert_same_storage, outcome, sources, tiny_pieces
from strategies import models

import sptstore as spt


def streamed(source, **options):
    batches = list(spt.iter_entries(source, **options))
    assert all(coords.dtype == np.int64 and coords.flags.owndata for coords, _ in batches)
    return batches, [(tuple(p), v) for c, values in batches for p, v in zip(c.T.tolist(), values.tolist(), strict=True)]


@given(sources(("tns", "mtx", "h5", "mlir")), st.integers(1, 9), st.data())
def test_batches_hold_what_load_gives(tmp_path_factory, source, size, data):
    assume(isinstance(path := outcome(lambda: source.saved(tmp_path_factory.mktemp("stream"))), Path))
    reading = {**source.reading, "axes": data.draw(st.none() | st.permutations(range(source.tensor.ndim)))}
    with tiny_pieces(1):
        batches, entries = streamed(path, batch_size=size, **reading)
    assert all(len(values) == size for _, values in batches[:-1])
    assert sorted(map(repr, entries)) == sorted(map(repr, listed(spt.load(path, **reading))))


def test_batches_keep_the_order_of_the_file(tmp_path):
    tensor = random_tensor(100_000, (50, 60, 70), layout="coo_unordered")
    spt.save(path := tmp_path / "a.tns.gz", tensor)
    assert streamed(path, batch_size=30_000)[1] == listed(tensor)


def test_an_endless_stream_yields():
    class Endless(io.RawIOBase):
        def read(self, size):
            return (b"1 2 3 4\n" * (size // 8 + 1))[:size]

    for coords, values in itertools.islice(spt.iter_entries(Endless(), format="tns", batch_size=100_000), 5):
        assert (coords.T == [0, 1, 2]).all()
        assert values.tolist() == [4] * 100_000


def test_a_short_file_fails_at_its_end():
    with pytest.raises(spt.FormatError):
        streamed(io.BytesIO((BANNER + "2 2 3\n1 1 1\n").encode()))


def indices(shape):
    def one(extent):
        bound = st.none() | st.integers(-extent - 1, extent + 1)
        return st.builds(slice, bound, bound) | (st.integers(-extent, extent - 1) if extent else st.nothing())

    return st.integers(0, len(shape)).flatmap(lambda count: st.tuples(*map(one, shape[:count])))


@given(models(), st.sampled_from([None, "gzip"]), st.data())
def test_a_lazy_tensor_indexes_as_numpy_does(tmp_path_factory, model, compression, data):
    path, index = tmp_path_factory.mktemp("lazy") / "a.h5", data.draw(indices(model.tensor.shape))
    spt.save(path, model.tensor, compression=compression, fsync=False)
    loaded = spt.load(path)
    with tiny_pieces(1), spt.open(path) as lazy:
        for fact in ("shape", "ndim", "dtype", "layout", "level_sizes", "nnz", "num_elements"):
            assert str(getattr(lazy, fact)) == str(getattr(loaded, fact))
        assert lazy.count_nonzero() == len(nonzero(model.entries))
        part = lazy[index]
    assert type(part) is type(loaded[index])
    assert_same_bits(
        part.to_dense() if isinstance(part, spt.Tensor) else np.asarray(part), model.dense()[(*index, ...)]
    )


@pytest.mark.parametrize("layout", ["csr", "dcsr", "coo"])
def test_a_slice_reads_only_its_slab(tmp_path, layout):
    tensor = random_tensor(400_000, (1000, 100_000), layout=layout)
    spt.save(path := tmp_path / "a.h5", tensor)
    first, last = tensor[:400].nnz, tensor[:410].nnz
    with h5py.File(path, "r+") as file:
        file["indices_1"][:first] = file["indices_1"][last:] = -1
    with spt.open(path) as lazy:
        assert_same_storage(lazy[400:410], tensor[400:410])
        with pytest.raises(spt.FormatError, match="indices_1"):
            lazy[400:411]


def test_a_slab_has_index_widths_of_its_own(tmp_path):
    spt.save(path := tmp_path / "a.h5", spt.Tensor.from_coo([[3, 2**40 + 1], [4, 5]], [1.0, 2.0], layout="dcsr"))
    with spt.open(path) as lazy:
        slab = lazy[2**40 :]
    assert listed(slab) == [((1, 5), 2.0)]
    assert (slab.layout.name, slab.coordinates(0).dtype) == ("dcsr", np.int32)


def test_what_a_lazy_tensor_refuses(tmp_path):
    spt.save(tmp_path / "a.mtx", np.eye(2))
    with pytest.raises(spt.FormatError, match="lazily; convert"):
        spt.open(tmp_path / "a.mtx")
    spt.save(tmp_path / "a.h5", np.eye(2), key="eye")
    with spt.open(tmp_path / "a.h5", key="eye") as lazy, pytest.raises(TypeError, match="index it"):
        np.asarray(lazy)
    with pytest.raises(ValueError, match="closed"):
        lazy[0]


@pytest.mark.parametrize("name", ["blocks.spt", "blocks.h5"])
def test_narrow_positions_count_blocks_and_not_their_values(tmp_path, name):
    blocks = spt.Layout.parse("bsr:4x4")
    layout = spt.Layout(blocks.levels, blocks.order, blocks=blocks.blocks, pos_width=8)
    spt.save(path := tmp_path / name, spt.as_tensor(np.ones((32, 32)), layout=layout))
    with tiny_pieces(7):
        for (facts,) in (spt.check(path), spt.info(path, scan=True)):
            assert (facts.number_of_entries, facts.layout.pos_width) == (1024, 8)
