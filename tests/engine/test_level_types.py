import json
import pickle

import pytest
from helpers import DATA

from sptstore import LayoutError, LevelType

KNOWN = json.loads((DATA / "level_types.json").read_text())
PREDICATES = {
    "Dense": "dense",
    "Compressed": "compressed",
    "Singleton": "singleton",
    "Ordered": "ordered",
    "Unique": "unique",
}


@pytest.mark.parametrize("version", ["mlir_2022_10", "mlir16"])
def test_numbers_and_predicates_are_those_of_early_mlir(version):
    rows = [row for row in KNOWN[version]["values"] if row["value"]]
    assert len(rows) == 9
    for row in rows:
        level = LevelType(row["value"])
        assert LevelType.parse(row["name"]) == LevelType.parse(row["name"].replace("-", "_")) == level
        for theirs, ours in PREDICATES.items():
            assert getattr(level, f"is_{ours}") is row[f"is{theirs}DLT"]


@pytest.mark.parametrize("row", KNOWN["mlir22"]["values"], ids=lambda row: row["hex"])
def test_mlir_22_values(row):
    # MLIR's bit-level check admits these, and its parser does not.
    unparsable = row["isUndefLT"] or (row["isSoA"] and not row["isSingletonLT"])
    stray_bits = row["value"] & 0xFFF8 or (row["value"] >> 32 and not row["isNOutOfMLT"])
    if not row["isValidLT"] or unparsable or stray_bits:
        with pytest.raises(LayoutError):
            LevelType.from_mlir(row["value"])
        return
    level = LevelType.from_mlir(row["value"])
    assert (level.to_mlir(), str(level), LevelType.parse(row["name"])) == (row["value"], row["name"], level)
    for theirs, ours in {**PREDICATES, "LooseCompressed": "loose_compressed", "NOutOfM": "structured"}.items():
        assert getattr(level, f"is_{ours}") is row[f"is{theirs}LT"]
    assert level.is_any(LevelType.DENSE, "batch") is row["hasDenseSemantic"]
    assert level.is_any("compressed", "singleton", "loose_compressed", "structured") is row["hasSparseSemantic"]


@pytest.mark.parametrize(
    "value", [0, 1, 5, 12, 64, 8 | 256, 8 | 1 << 16, 8 | 512, 64 | 5 << 16 | 4 << 24, -8, 2**32 + 8, 2**70]
)
def test_invalid_values(value):
    with pytest.raises(LayoutError):
        LevelType(value)


@pytest.mark.parametrize(
    "text", ["", "sparse", "dense-nu", "compressed_xy", "compressed extra", "structured", "dense\0"]
)
def test_invalid_text(text):
    with pytest.raises(LayoutError):
        LevelType.parse(text)


def test_it_is_an_integer_whose_plain_form_sorts_first():
    assert LevelType.COMPRESSED < LevelType(9) < LevelType.SINGLETON
    assert int(LevelType.parse("structured[2, 4]")) == 64 | 2 << 16 | 4 << 24
    assert repr(pickle.loads(pickle.dumps(LevelType(9)))) == "LevelType.parse('compressed(nonunique)')"
