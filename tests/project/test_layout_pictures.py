"""The pictures in the manual show the arrays that are stored."""

import re

import pytest
from helpers import ROOT

import sptstore as spt

MATRIX, PICTURES = re.findall("```text\n(.*?)\n```", (ROOT / "docs" / "layouts.md").read_text(), re.DOTALL)


def numbers(text):
    return [int(word) for word in text.split()]


@pytest.mark.parametrize("picture", PICTURES.split("\n\n"), ids=lambda picture: picture.splitlines()[0])
def test_a_picture_is_true(picture):
    matrix = [numbers(row.replace(".", "0")[-12:]) for row in MATRIX.splitlines()[1:]]
    title, *levels, values = (row for row in picture.splitlines() if not row.startswith(" "))
    for layout in title.split(" or "):
        tensor = spt.Tensor.from_dense(matrix, layout=layout)
        assert numbers(values[7:]) == tensor.values.tolist()
        for level, (kind, row) in enumerate(zip(tensor.layout.levels, levels, strict=True)):
            coordinates, _, positions = re.sub(r"\(\d\)", "", row[7:]).partition("positions")
            assert row[0] == "ij"[tensor.layout.order[level]]
            assert numbers(coordinates) == ([] if kind.is_dense else tensor.coordinates(level).tolist())
            has_positions = kind.is_any("compressed", "loose_compressed")
            assert numbers(positions) == (tensor.positions(level).tolist() if has_positions else [])
