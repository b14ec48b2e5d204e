"""In memory, spilled, lazily and on a cluster, a conversion gives the same tensor, count and error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spilling import assert_same_storage, outcome, packings, tiny_pieces

import sptstore as spt
import sptstore.dask

pytestmark = pytest.mark.usefixtures("client")

SYMMETRIES = ["general", "symmetric", "skew-symmetric", "hermitian"]
DIALECTS = ["frostt", "mlir", "parti", "sptensor"]
# 300 coordinates or entries overflow 8 bits, and 66,000 coordinates overflow 16.
EXTENTS = st.sampled_from([2, 4, 6, 300])
COUNTS = st.sampled_from([0, 3, 12, 40, 300])


def text_of(kind, shape, points, values):
    """Written here, so that a file can be what our writer would refuse: a triangle with both sides, or duplicates."""
    sizes = " ".join(map(str, shape))
    field = "complex" if kind == "hermitian" else "integer"
    header = {
        "frostt": "",
        "mlir": f"# extended FROSTT format\n{len(shape)} {len(points)}\n{sizes}\n",
        "parti": f"{len(shape)}\n{sizes}\n",
        "sptensor": f"sptensor\n{len(shape)}\n{sizes}\n{len(points)}\n",
    }.get(kind, f"%%MatrixMarket matrix coordinate {field} {kind}\n{sizes} {len(points)}\n")
    imaginary = [f" {int(point[0] != point[1])}" if kind == "hermitian" else "" for point in points]
    rows = (
        f"{' '.join(map(str, at + 1))} {value}{rest}\n"
        for at, value, rest in zip(points, values, imaginary, strict=True)
    )
    return header + "".join(rows)


@st.composite
def files(draw):
    kind, rng = draw(st.sampled_from(SYMMETRIES + DIALECTS)), np.random.default_rng(draw(st.integers(0, 99)))
    if kind in SYMMETRIES[1:]:
        shape = (draw(EXTENTS),) * 2
    else:
        inner = [draw(st.sampled_from([2, 4, 6])) for _ in range(1 if kind == "general" else draw(st.integers(0, 2)))]
        shape = tuple(draw(st.permutations([draw(EXTENTS | st.just(66_000)), *inner])))
    points = rng.integers(0, shape, (draw(COUNTS), len(shape)))
    if kind == "frostt":
        points = np.vstack([points, np.array(shape) - 1])
    if kind in SYMMETRIES[1:] and draw(st.integers(0, 3)):
        points = np.sort(points)[:, ::-1]
    if kind == "skew-symmetric":
        points = points[points[:, 0] != points[:, 1]]
    # As int8, some of their sums overflow.
    values = rng.choice([0, 1, -1, 2, 50], len(points))
    reading = {"dtype": "complex64" if kind == "hermitian" else draw(st.sampled_from(["int8", "float16", "float64"]))}
    return text_of(kind, shape, points, values), shape, reading | ({"dialect": kind} if kind in DIALECTS else {})


def results_of(path):
    """What each way of reading the converted file gives."""
    with spt.open(path) as lazy:
        spt.save(copy := path.with_suffix(".copy.h5"), lazy, fsync=False)
        return spt.load(path), spt.load(copy), lazy[...], lazy.nnz, lazy.count_nonzero()


@settings(max_examples=settings().max_examples * 4 // 5)
@given(files(), st.sampled_from([3, 7, 50]), st.integers(1, 3), st.data())
def test_every_way_gives_the_same(tmp_path_factory, file, batch, slabs, data):
    (text, shape, reading), folder = file, tmp_path_factory.mktemp("ways")
    (source := folder / "source.txt").write_text(text)
    packing = data.draw(packings(shape))
    packing["layout"] = packing["layout"] or "coo"
    sided = {f"source_{name}" if name == "dialect" else name: value for name, value in reading.items()}

    def converted(name, **options):
        spt.convert(source, folder / name, fsync=False, **sided, **packing, **options)
        return results_of(folder / name)

    def on_the_cluster():
        options = {"block_size": len(text) // 3 + 1, "slabs": slabs, "fsync": False}
        sptstore.dask.convert(source, folder / "slabs", **reading, **packing, **options)
        return results_of(folder / "slabs")

    def in_memory():
        spt.save(folder / "saved.h5", spt.load(source, **reading, **packing), fsync=False)
        return spt.load(folder / "saved.h5")

    expected, found = outcome(in_memory), [outcome(lambda: converted("whole.h5")), outcome(on_the_cluster)]
    with tiny_pieces(batch if 66_000 not in shape else 50_000 + batch):
        found.append(outcome(lambda: converted("spilled.h5", memory_limit=1)))
    for results in found:
        if isinstance(expected, type):
            assert results is expected
            continue
        loaded, copied, part, entries, nonzero = results
        assert_same_storage(loaded, expected)
        assert_same_storage(copied, expected)
        assert part.equals(expected)
        assert (entries, nonzero) == (expected.nnz, expected.count_nonzero())
