import re
from xml.etree import ElementTree

import numpy as np
import pytest

import sptstore as spt


def squares(tensor):
    """The opacity at each row and column."""
    view = ElementTree.fromstring(tensor._repr_html_().replace("<br>", "<br/>"))
    assert view.findtext("code") == repr(tensor)
    return {
        (int(row), int(column)): float(path.get("fill-opacity"))
        for path in view.iter("path")
        for column, row in re.findall(r"M(\d+) (\d+)", path.get("d"))
    }


@pytest.mark.parametrize("layout", ["coo", "csc", "dense", "bsr:2x2"])
def test_the_picture_shows_entries_and_not_padding(layout):
    assert squares(spt.Tensor.from_coo([[0, 1], [3, 0]], [1, 2], (2, 4), layout=layout)) == {(0, 3): 1, (1, 0): 1}


def test_a_large_shape_is_binned():
    last = 2**63 - 2
    picture = squares(spt.Tensor.from_coo([[0, 1, last], [0, 1, 0], [0, 1, 2]], [1, 2, 3], (last + 1, last + 1, 3)))
    assert list(picture) == [(63, 0), (0, 0)]
    assert picture[63, 0] < picture[0, 0]


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_without_a_pattern_there_is_only_the_caption(shape):
    assert re.fullmatch("<code>&lt;Tensor [^<>]*&gt;</code>", spt.as_tensor(np.ones(shape))._repr_html_())
