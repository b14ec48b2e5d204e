"""What the fuzz targets in tools/fuzz have found."""

import numpy as np
import pytest
from helpers import NO_ZERO, assert_same_entries, read, written

import sptstore as spt


@pytest.mark.parametrize("format", ["mtx", "tns"])
def test_a_scalar_of_a_type_without_zero_reads_back(format):
    scalar = spt.Tensor.assemble((), "dense", [], np.array([4.0]).astype(NO_ZERO))
    assert_same_entries(read(written(scalar, format)), scalar)
