"""Recorded cases: our own model-labelled ones, and other projects' files where they are at hand."""

import json

import numpy as np
import pytest
from helpers import ROOT, assert_same_bits, cases

import sptstore as spt

PUBLIC = ROOT.parent / "shared" / "public" / "text"
RECORDS = json.loads((PUBLIC / "expected.json").read_text()) if PUBLIC.exists() else [None]


@cases("text.jsonl")
def test_case(case, tmp_path, either_path):
    path, expect = tmp_path / f"case{case['suffix']}", case["expect"]
    path.write_bytes(bytes.fromhex(case["hex"]) if "hex" in case else case["text"].encode())
    if expect.get("error"):
        with pytest.raises(spt.LayoutError if "sum of" in expect["cause"] else spt.FormatError) as caught:
            spt.load(path, layout="coo")
        assert caught.value.path == str(path)
        assert expect["line"] in (None, caught.value.line)
        return
    tensor = spt.load(path)
    coords, values = (tensor if tensor.layout.name == "dense" else tensor.to_layout("coo")).entries()
    assert (list(tensor.shape), coords.T.tolist()) == (expect["shape"], expect["coords"])
    expected = [complex(*value) if isinstance(value, list) else value for value in expect["values"]]
    assert_same_bits(values, np.array(expected, expect["dtype"]))


@pytest.mark.skipif(not PUBLIC.exists(), reason="the folder of other projects' files is not beside this checkout")
@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record and record["file"])
def test_other_projects_files(record):
    tensor = spt.load(PUBLIC / record["file"])
    coords, values = (tensor if tensor.layout.name == "dense" else tensor.to_layout("coo")).entries()
    assert (list(tensor.shape), tensor.dtype, len(values)) == (record["shape"], record["dtype"], record["entries"])
    if record["sum"] is None:
        assert not np.isfinite(values).all()
        return
    weights = 1 + np.arange(1, tensor.ndim + 1) @ coords
    for key, factors in [("sum", np.ones_like(weights)), ("weighted_sum", weights)]:
        total = sum(value * factor for value, factor in zip(values.tolist(), factors.tolist(), strict=True))
        assert total == pytest.approx(complex(*record[key]), rel=1e-9, abs=1e-9)
