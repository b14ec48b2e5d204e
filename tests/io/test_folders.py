import json
import shutil

import pytest
from helpers import DATA, listed

import sptstore as spt


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA / "slabs-version-1", tmp_path / "slabs")


def test_version_1_opens(folder):
    tensor = spt.load(folder)
    assert (tensor.shape, tensor.dtype, tensor.layout.name) == ((6, 3, 4), "float32", "csf")
    assert listed(tensor) == [((0, 0, 0), 1.5), ((0, 2, 3), -2), ((2, 1, 1), 0), ((3, 0, 2), 4), ((5, 2, 0), 0.25)]
    assert spt.info(folder)[0].comment == "five entries"
    with spt.open(folder) as lazy:
        assert lazy[2:4].equals(tensor[2:4])


@pytest.mark.parametrize("call", [spt.load, spt.open, spt.info])
def test_without_its_manifest_it_is_incomplete(folder, call):
    (folder / "manifest.json").unlink()
    with pytest.raises(spt.FormatError, match="incomplete"):
        call(folder)


def test_a_missing_or_foreign_slab(folder):
    slab = min(folder.glob("slab-*"))
    spt.save(slab, spt.load(slab)[:1, :2])
    with pytest.raises(spt.FormatError, match="not the one"):
        spt.load(folder)
    slab.unlink()
    with pytest.raises(spt.FormatError, match=f"{slab.name} is missing"):
        spt.load(folder)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(version=2), "upgrade sptstore"),
        (lambda manifest: manifest.update(dtype="word"), "cannot be read"),
        (lambda manifest: manifest.update(shape=[6, 3]), "cannot be read"),
        (lambda manifest: manifest["slabs"].pop(), "do not cover"),
        (lambda manifest: manifest["slabs"].reverse(), "does not start"),
        (lambda manifest: manifest["slabs"][0].update(file="../slab-0.h5"), "not the name of a slab"),
    ],
)
def test_a_damaged_manifest(folder, edit, message):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(spt.FormatError, match=message):
        spt.load(folder)
