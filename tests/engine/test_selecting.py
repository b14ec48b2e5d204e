"""Every kind of index, over any layout, against NumPy."""

import numpy as np
import pytest
from helpers import assert_same_entries, columns, listed, random_tensor
from hypothesis import given, settings
from hypothesis import strategies as st
from indices import keys, selected, selections
from strategies import WIDTHS, layouts, models, points, shapes

import sptstore as spt

many = settings(max_examples=max(500, settings().max_examples))


def check(part, expected):
    np.testing.assert_array_equal(part.to_dense(), expected, strict=True)
    # Assembling checks that the arrays are all that the level types claim.
    assert_same_entries(spt.Tensor.assemble(part.shape, part.layout, *part.disassemble()), part)


@many
@given(models(), st.data())
def test_brackets_give_what_numpy_gives(model, data):
    key = data.draw(keys(model.tensor.shape))
    part, expected = model.tensor[key], model.dense()[key]
    if isinstance(expected, np.ndarray):
        check(part, expected)
    else:
        assert (part, type(part)) == (expected, type(expected))


@many
@given(models(), st.data())
def test_select_takes_each_dimension_on_its_own(model, data):
    items = data.draw(selections(model.tensor.shape))
    part = model.tensor.select(*items)
    check(part, selected(model.dense(), items))
    layout = model.tensor.layout
    if not (layout.blocks or any(level.is_structured for level in layout.levels)):
        assert (part.layout.levels, part.layout.order) == (layout.levels, layout.order)
        assert part.layout == layout or part.nnz > 255  # Repeats may outgrow the narrowest width.


@many
@given(shapes.filter(len), st.data())
def test_duplicates_and_stored_zeros_are_selected_with_the_rest(shape, data):
    places = data.draw(points(shape)) * 2
    layout = data.draw(layouts(shape, structured=False).filter(lambda layout: not layout.blocks))
    tensor = spt.Tensor.from_coo(columns(places, len(shape)), np.arange(len(places)) % 3, shape, layout=layout)
    items = data.draw(selections(shape))
    part = tensor.select(*items)
    check(part, selected(tensor.to_dense(), items))
    if not layout.levels[-1].is_dense:
        stored = np.zeros(shape, int)
        np.add.at(stored, tuple(tensor.entries()[0]), 1)
        assert part.nnz == selected(stored, items).sum()


RNG = np.random.default_rng(0)
LARGE = {
    "range": (slice(101, 903),),
    "inner range": (slice(None), slice(40, 700)),
    "box": (slice(100, 900), slice(200, 600)),
    "steps": (slice(None, None, 3), slice(1, None, 2)),
    "reversed": (slice(None, None, -1), slice(None, None, -1)),
    "list": (RNG.integers(0, 1000, 1200),),
    "few columns": (slice(None), [700, 3]),
    "inner list": (slice(None), RNG.integers(0, 800, 500)),
    "masks": (RNG.random(1000) < 0.8, RNG.random(800) < 0.6),
}


@pytest.mark.parametrize("layout", ["csr", "csc", "dcsr", "coo", "coo_aos", "bsr:2x2", "dense"])
def test_parts_that_are_large_enough_for_threads(layout):
    tensor = random_tensor(1_200_000, (1000, 800), layout=layout)
    dense = tensor.to_dense()
    for items in LARGE.values():
        check(tensor.select(*items, threads=3), selected(dense, items))


@pytest.mark.parametrize("layout", ["coo", "dcsr"])
def test_the_time_follows_the_entries_and_not_the_extents(layout):
    far = 2**62
    tensor = spt.Tensor.from_coo([[0, 6, far], [far, 2, 4]], [1, 2, 3], (far + 1, far + 1), layout=layout)
    assert listed(tensor[::2, ::2]) == [((0, far // 2), 1), ((3, 1), 2), ((far // 2, 2), 3)]
    assert listed(tensor[::-1]) == [((0, 4), 3), ((far - 6, 2), 2), ((far, far), 1)]
    assert listed(tensor.select([-1, 0], [far, 4])) == [((0, 1), 3), ((1, 0), 1)]


@given(st.sampled_from(["csr", "csc", "coo", "dcsr"]), WIDTHS, st.data())
def test_a_direct_path_stores_what_building_the_part_would(name, width, data):
    """With blocks in the way, every selection walks the levels and sorts what it finds."""
    named = spt.Layout.parse(name, 2)
    layout = spt.Layout(named.levels, named.order, pos_width=width, crd_width=width)
    tensor = random_tensor(30, (6, 8), data.draw(st.integers(0, 9)), layout=layout)
    items = data.draw(selections(tensor.shape))
    blocked = tensor.to_layout(spt.Layout(["compressed"] * 4, [0, 1, 0, 1], blocks=[6, 8]))
    part, general = tensor.select(*items), blocked.select(*items).to_layout(tensor.layout)
    assert part.layout == general.layout
    np.testing.assert_equal(part.disassemble(), general.disassemble())


def test_repeats_may_outgrow_the_widths():
    layout = spt.Layout(["dense", "compressed"], pos_width=8, crd_width=8)
    tensor = spt.as_tensor(np.ones((2, 3)), layout=layout)
    check(tensor[[1] * 300], np.ones((300, 3)))
    check(tensor[:, [1] * 300], np.ones((2, 300)))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (3, "index 3 is out of range for dimension 0 of extent 3"),
        ((0, -5), "index -5 is out of range for dimension 1 of extent 4"),
        ((..., [0, 4]), "index 4 is out of range for dimension 1 of extent 4"),
        ([-4, 1], "index -4 is out of range for dimension 0 of extent 3"),
        ([2**70], f"index {2**70} is out of range for dimension 0 of extent 3"),
        (np.array([2**64 - 1], "uint64"), f"index {2**64 - 1} is out of range for dimension 0"),
        ((slice(None), [True, False]), "the mask has length 2, but dimension 1 has the extent 4"),
        (([0, 0], [1, 1, 1]), r"have 2 and 3 indices.*select\(\)"),
        ((0, 0, 0), "too many indices: 3 for a tensor of rank 2"),
        ([0.0], "must be integers or booleans, not float64"),
        ([[0, 1]], r"must be flat, but has the shape \(1, 2\)"),
        (True, "not bool"),
        ("name", "not str"),
        (None, "cannot gain a dimension"),
        ((..., ...), "only one ellipsis"),
    ],
)
def test_a_bad_index_is_refused_with_its_numbers(key, message):
    with pytest.raises(IndexError, match=message):
        spt.as_tensor(np.ones((3, 4)))[key]


def test_select_refuses_to_drop_a_dimension():
    with pytest.raises(IndexError, match=r"for dimension 1 give \[2\], not 2"):
        spt.as_tensor(np.ones((3, 4))).select(slice(None), 2)


def test_groups_without_blocks_are_not_put_end_to_end():
    layout = "(i, j) -> (i : dense, j : structured[2, 4])"
    full = spt.Tensor.from_dense(np.array([[1.0, 2, 0, 0], [0, 0, 3, 4]]), layout=layout)
    assert spt.concatenate([full, full], axis=0).to_dense().tolist() == 2 * full.to_dense().tolist()
    wide = spt.concatenate([full, full], axis=1)
    assert wide.layout.levels == spt.Layout.parse("coo", 2).levels
    assert wide.to_dense().tolist() == np.tile(full.to_dense(), 2).tolist()
