"""A newcomer's natural mistakes get advice that works."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import warnings
from pathlib import Path

import annotated
import numpy as np
import pytest
import scipy.sparse

import sptstore as spt

EYE = spt.as_tensor(np.eye(2), layout="csr")
LABELS = ["c0", "c1"], ["g0", "g1"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spt.save("eye.spt", EYE, labels=LABELS, dim_names=("cells", "features"))


@pytest.mark.parametrize(
    ("mistake", "error", "advice"),
    [
        (lambda: EYE @ np.ones(2), TypeError, "to_scipy"),
        (lambda: spt.save(EYE, "x.spt"), TypeError, "expected a path"),
        (lambda: spt.convert("eye.spt", "x.h5", key="x"), TypeError, "source_key or target_key"),
        (lambda: spt.concatenate([EYE, EYE.to_scipy()]), TypeError, "as_tensor"),
        (lambda: EYE.select(None, [0]), IndexError, r"slice\(None\)"),
        (lambda: EYE[np.ix_([0], [1])], IndexError, r"select\(\)"),
        (lambda: EYE.to_layout("bsr"), spt.LayoutError, "bsr:2x3"),
        (lambda: spt.spy("eye.spt", bins=4), ValueError, "two numbers"),
        (lambda: spt.load("eye.spt", select=(["g1"],)), spt.LayoutError, "labels of dimension 1"),
        (lambda: spt.save("x.spt", EYE, format="bogus"), ValueError, "is one of"),
        (lambda: spt.save("x.txt", EYE, format="mtx.gz"), ValueError, "for reading also [^;]*metis"),
    ],
)
def test_the_error_names_the_cure(mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake()


@pytest.mark.parametrize(
    ("package", "program", "extra"),
    [
        ("sparse", "sptstore.as_tensor([1]).to_pydata()", "pydata"),
        ("torch", "sptstore.as_tensor([1]).to_torch()", "torch"),
        ("distributed", "import sptstore.dask", "dask"),
    ],
)
def test_a_missing_package_names_its_extra(package, program, extra):
    program = f"import sys, sptstore; sys.modules[{package!r}] = None; {program}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert f"sptstore[{extra}]" in result.stderr


@pytest.mark.parametrize(
    "names",
    [
        ("{}/outs/filtered_feature_bc_matrix.h5", "{}/outs/raw_feature_bc_matrix.h5"),
        ("{}_feature_bc_matrix.h5", "{}_raw_feature_bc_matrix.h5"),
    ],
)
def test_the_advised_pattern_takes_one_matrix_of_each_sample(tmp_path, names):
    for sample in ("s1", "s2"):
        for name in names:
            (path := tmp_path / "runs" / name.format(sample)).parent.mkdir(parents=True, exist_ok=True)
            spt.convert("eye.spt", path)
    with pytest.raises(spt.FormatError, match="both of the sample s1") as caught:
        spt.convert(["runs"], "all.spt")
    (pattern,) = re.findall(r"'(\*.*)'", str(caught.value))
    spt.convert(["runs"], "all.spt", source_key=pattern)
    assert spt.read_labels("all.spt")[0]["sample"].tolist() == ["s1", "s1", "s2", "s2"]


def test_small_work_reports_a_total_above_zero():
    calls = []
    spt.load("eye.spt", progress=lambda done, total: calls.append((done, total)))
    assert calls[-1][0] == calls[-1][1] > 0


@pytest.fixture
def study():
    """Two samples with more than a matrix, in a folder and in archives."""
    samples = [annotated.sample(seed) for seed in range(2)]
    os.mkdir("study")
    for name, sample in zip("ab", samples, strict=True):
        annotated.write(sample, f"study/{name}.h5ad")
        with tarfile.open(f"{name}.tar.gz", "w:gz") as archive:
            archive.add(f"study/{name}.h5ad")
    for format in ("zip", "gztar"):
        shutil.make_archive("study", format, "study")
    return samples


@pytest.mark.parametrize(
    ("sources", "key"),
    [
        (["study"], None),
        (["study"], "*.h5ad"),
        (["study.zip"], None),
        (["study.tar.gz"], None),
        (["a.tar.gz", "b.tar.gz"], None),
        (["a.tar.gz", "study/b.h5ad"], None),
    ],
)
def test_the_advised_key_takes_the_matrix_of_every_sample(study, sources, key):
    with pytest.warns(spt.DataWarning) as caught:
        spt.convert(sources, "warned.spt", source_key=key)
    (advised,) = {re.findall(r"`source_key` to (\S+)", str(each.message))[0] for each in caught}
    with warnings.catch_warnings(action="error"):
        spt.convert(sources, "all.spt", source_key=advised)
    assert spt.load("all.spt").equals(spt.as_tensor(scipy.sparse.vstack([sample.X for sample in study])))
    assert spt.read_labels("all.spt")[0]["sample"].tolist() == [*"aaaaabbbbb"]


@pytest.mark.parametrize("sources", ["study", "study.zip", "study.tar.gz", "a.tar.gz study/b.h5ad"])
@pytest.mark.parametrize("key", ["layers/counts", "/layers/counts"])
def test_a_key_reaches_inside_every_sample(study, sources, key):
    spt.convert(sources.split(), "all.spt", source_key=key)
    expected = scipy.sparse.vstack([sample.layers["counts"] for sample in study])
    assert spt.load("all.spt").equals(spt.as_tensor(expected))


@pytest.mark.parametrize("source", ["study", "study.tar.gz"])
def test_a_key_that_names_a_member_joins_it_alone(study, source):
    spt.convert([source], "b.spt", source_key="b.h5ad/X")
    assert spt.load("b.spt").equals(spt.as_tensor(study[1].X))


@pytest.mark.parametrize("key", ["*/layers/counts", "[ab]*.h5ad/layers/counts"])
def test_a_key_may_follow_a_pattern(study, key):
    spt.convert(["study"], "all.spt", source_key=key)
    expected = scipy.sparse.vstack([sample.layers["counts"] for sample in study])
    assert spt.load("all.spt").equals(spt.as_tensor(expected))


def test_no_key_is_advised_that_some_file_lacks(study):
    spt.convert("study/b.h5ad", "b.spt", source_key="X")
    with pytest.warns(spt.DataWarning, match="a.h5ad: the conversion leaves behind") as caught:
        spt.convert(["study/a.h5ad", "b.spt"], "all.spt")
    assert not any("source_key" in str(each.message) for each in caught)


def test_the_advised_key_leaves_the_extras_of_each_archive():
    for name in "ab":
        spt.convert("eye.spt", f"{name}/")
        Path(name, "notes.txt").write_text("about the sample")
        shutil.make_archive(name, "gztar", base_dir=name)
    with pytest.warns(spt.DataWarning, match="notes.txt; set `source_key` to / if"):
        spt.convert(["a.tar.gz", "b.tar.gz"], "warned.spt")
    with warnings.catch_warnings(action="error"):
        spt.convert(["a.tar.gz", "b.tar.gz"], "all.spt", source_key="/")
    assert spt.read_labels("all.spt")[1]["sample"].tolist() == [*"aabb"]
