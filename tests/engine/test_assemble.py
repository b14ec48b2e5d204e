import gc
import weakref

import numpy as np
import pytest
from helpers import listed
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import models

import sptstore as spt
from sptstore import Tensor

LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"
UNORDERED = "(i, j) -> (i : dense, j : compressed(nonordered))"


@pytest.mark.parametrize(
    ("layout", "arrays", "message"),
    [
        ("csr", [[0, 1, 3]], r"2 level arrays \(positions\[1\], coordinates\[1\]\)"),
        ("csr", [[0, 3], [0, 1, 2]], r"positions\[1\] has length 2, but 2 parent slots need 3"),
        ("csr", [[1, 1, 3], [0, 1, 2]], r"positions\[1\] at offset 0 is 1"),
        ("csr", [[0, 3, 2], [0, 1, 2]], r"positions\[1\] decreases at offset 2"),
        ("csr", [[0, 4, 3], [0, 1, 2]], r"positions\[1\] at offset 1 is 4, but coordinates\[1\] has length 3"),
        ("csr", [[0, 1, 4], [0, 1, 2]], r"positions\[1\] ends with 4"),
        ("csr", [[0, 1, 4], [0, 1, 2, 3]], "values has length 3"),
        ("csr", [[0, 1, 2, 3], [0, 1, 2]], r"positions\[1\] has length 4, but 2 parent slots need 3"),
        ("csr", [[0, 1, 3], [0, 1, 4]], r"coordinates\[1\] at offset 2 is 4"),
        ("csr", [[0, 1, 3], [-1, 1, 2]], r"coordinates\[1\] at offset 0 is -1"),
        ("csr", [[0, 1, 3], [0, 2, 1]], r"coordinates\[1\] is out of order at offset 2"),
        ("csr", [[0, 1, 3], [0, 2, 2]], r"coordinates\[1\] has a duplicate at offset 2"),
        ("csr", [[0, 1, 3], [0.0, 1.0, 2.0]], r"coordinates\[1\] must be integers"),
        (UNORDERED, [[0, 3, 3], [2, 0, 2]], r"coordinates\[1\] has a duplicate at offset 2"),
        (UNORDERED, [[0, 3, 3], [3, 2, 2]], r"coordinates\[1\] has a duplicate at offset 2"),
        (UNORDERED, [[0, 3, 3], [3, 3, 2]], r"coordinates\[1\] has a duplicate at offset 1"),
        ("coo", [[0, 3], [0, 1, 0], [0, 1, 2]], r"coordinates\[0\] is out of order at offset 2"),
        ("coo", [[0, 3], [0, 1, 1], [0, 2, 1]], r"coordinates\[1\] is out of order at offset 2"),
        ("coo", [[0, 3], [0, 1, 1], [0, 2]], r"coordinates\[1\] has length 2"),
        ("coo_aos", [[0, 3], [[0, 0], [0, 0], [1, 1]]], "duplicate at offset 1"),
        ("coo_aos", [[0, 3], [[0, 0, 1], [0, 1, 1]]], r"shape \(n, 2\)"),
        (LOOSE, [[0, 2, 1, 3], [0, 1, 2]], "at offset 2 gives a segment that overlaps"),
        (LOOSE, [[0, 1, 2, 4], [0, 1, 2]], r"at offset 2 gives the segment \(2, 4\)"),
        (LOOSE, [[1, 3, 0, 0], [9, 2, 1]], "out of order at offset 2"),
        ("dense", [], "values has length 3"),
    ],
)
def test_faults_name_the_array_and_offset(layout, arrays, message):
    with pytest.raises(spt.LayoutError, match=message):
        Tensor.assemble((2, 4), layout, arrays, [1.0, 2.0, 3.0])


def test_loose_segments_may_have_gaps_and_any_order():
    tensor = Tensor.assemble((3, 4), LOOSE, [[3, 5, 0, 0, 0, 1], [2, -7, 99, 0, 3]], [1.0, np.nan, 0.5, 4.0, 5.0])
    assert (tensor.number_of_entries, tensor.count_nonzero(), tensor.positions(1).tolist()) == (
        5,
        3,
        [3, 5, 0, 0, 0, 1],
    )
    assert listed(tensor) == listed(tensor.astype("int8")) == [((0, 0), 4), ((0, 3), 5), ((2, 2), 1)]
    assert (tensor.T[3, 0], tensor.to_layout("csr").positions(1).tolist()) == (5, [0, 2, 2, 3])


@given(models(), st.sampled_from([0, -1, 2**40]), st.data())
def test_spare_room_is_left_out(model, junk, data):
    tensor = model.tensor
    kinds = {
        level.is_loose_compressed for level in tensor.layout.levels if level.is_any("compressed", "loose_compressed")
    }
    assume(kinds == {False})  # In a loose level, spare room is a gap.
    arrays, values = tensor.disassemble()
    roomy = [
        np.concatenate([array, np.full((data.draw(st.integers(0, 3)), *array.shape[1:]), junk)]) for array in arrays
    ]
    again = Tensor.assemble(tensor.shape, tensor.layout, roomy, np.concatenate([values, np.ones(2, values.dtype)]))
    assert (listed(again), again.nbytes) == (listed(tensor), tensor.nbytes)


def test_a_loose_level_takes_buffers_of_any_lengths():
    tensor = Tensor.assemble((2, 4), LOOSE, [[1, 3, 0, 0, -1, -1], [9, 1, 2, -1, -1]], [0, 5, 6, 0])
    assert listed(tensor) == [((0, 1), 5), ((0, 2), 6)]


@given(models(), st.data())
def test_a_damaged_array_is_refused_or_is_a_sound_tensor(model, data):
    arrays, values = model.tensor.disassemble()
    arrays = [array.astype(np.int64) for array in arrays]
    for array in arrays:
        if array.size and data.draw(st.booleans()):
            array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.integers(-1, 7) | st.just(2**62))
    try:
        tensor = Tensor.assemble(model.tensor.shape, model.tensor.layout, arrays, values).astype("complex128")
    except spt.LayoutError:
        return
    expected = np.zeros(tensor.shape, complex)
    for point, value in listed(tensor):
        expected[point] += value
    np.testing.assert_array_equal(tensor.to_dense(), expected)
    assert all(tensor[point] == expected[point] for point, _ in listed(tensor))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_arrays_are_shared_only_on_request_and_kept_alive(dtype):
    arrays, values = [np.array([0, 2], dtype), np.array([[0, 1], [1, 0]], dtype)], np.array([1.0, 2.0])
    assert not np.shares_memory(Tensor.assemble((2, 2), "coo_aos", arrays, values).values, values)
    tensor = Tensor.assemble((2, 2), "coo_aos", arrays, values, copy=False)
    assert np.shares_memory(tensor.coordinates_buffer(), arrays[1])
    assert tensor.disassemble(copy=True)[1].flags.writeable
    owner = weakref.ref(values)
    del values
    assert np.shares_memory(tensor.values, owner())
    del tensor
    gc.collect()
    assert owner() is None


def complaint(positions, coordinates, extent):
    try:
        Tensor.assemble((len(positions) - 1, extent), "csr", [positions, coordinates], np.ones(len(coordinates)))
    except spt.LayoutError as error:
        return str(error)


@given(st.lists(st.lists(st.integers(-1, 9), max_size=5), min_size=1, max_size=8), st.booleans(), st.integers(9, 10))
def test_narrow_coordinates_are_judged_as_wide_ones_are(rows, mostly_sound, extent):
    """Those of 32 and 64 bits take a shortcut."""
    rows = [sorted(set(row) - {-1}) if mostly_sound and number else row for number, row in enumerate(rows)]
    positions, coordinates = np.cumsum([0, *map(len, rows)]), np.array([c for row in rows for c in row], np.int64)
    is_sound = all(row == sorted(set(row) & set(range(extent))) for row in rows)
    assert (complaint(positions, coordinates, extent) is None) == is_sound
    assert len({complaint(positions, coordinates.astype(kind), extent) for kind in ("i2", "i4", "i8")}) == 1


@pytest.mark.parametrize("kind", ["i4", "i8"])
def test_a_negative_coordinate_is_outside_even_a_vast_extent(kind):
    assert "-1" in complaint(np.array([0, 2]), np.array([3, -1], kind), 2**63 - 1)


@pytest.mark.parametrize("offset", [1, 131_071, 131_072, 131_073, 299_999])
def test_a_repeat_is_found_at_either_side_of_a_threads_range(offset):
    positions, coordinates = np.arange(0, 300_001, 100).repeat(2), np.arange(300_000, dtype=np.int32) % 100
    assert complaint(positions, coordinates, 100) is None
    coordinates[offset] = coordinates[offset - 1]
    assert f"duplicate at offset {offset}," in complaint(positions, coordinates, 100)
