"""Subsets, recompression and merges of whole AnnData files, against anndata's own."""

import io
import os
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from annotated import EXTRAS, GENES, KINDS, assert_same, index_of, read, sample, write
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from labelled import names_in

import sptstore as spt

# A store takes ten times as long as a file.
suffixes = st.sampled_from([".h5ad"] * 5 + [".zarr"])
extras = st.sets(st.sampled_from(EXTRAS), max_size=4)
kinds = st.sampled_from(list(KINDS))
batches = st.sampled_from([None, 2, 9])


def picks(extent):
    masks = st.lists(st.booleans(), min_size=extent, max_size=extent).map(np.array)
    return st.just(slice(None)) | st.slices(extent) | masks | st.lists(st.integers(0, extent - 1), min_size=1)


def converted(sources, target, batch, **options):
    """With `batch`, in the least memory and a few entries at a time. Returns the result and the warnings."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", spt.DataWarning)
        if batch:
            patch.setenv("SPTSTORE_BATCH", str(batch))
            patch.setattr("sptstore.io.annotated.matrices.LARGEST_BLOCK", 16 * batch)
        spt.convert(sources, target, fsync=False, memory_limit=1 if batch else None, **options)
    return read(target), " ".join(str(each.message) for each in caught)


@settings(max_examples=15, phases=[Phase.generate], report_multiple_bugs=False)
@given(kinds, extras, picks(5), picks(6), suffixes, suffixes, batches)
def test_a_subset_is_anndatas(kind, extras, cells, genes, source, target, batch):
    data = sample(kind=kind, extras=extras)
    with tempfile.TemporaryDirectory() as folder:
        path = write(data, f"{folder}/in{source}")
        found, warned = converted(path, f"{folder}/out{target}", batch, select=(cells, genes))
    with warnings.catch_warnings(action="ignore"):
        # Taking every cell by a slice is no subset, and leaves the unused categories alone.
        is_whole = isinstance(cells, slice) and range(5)[cells] == range(5)
        expected = data[cells].copy()[:, genes].copy()  # In one view, anndata pairs a mask with a reversed slice.
        if is_whole:
            expected.obs, expected.uns = data.obs, data.uns
    assert_same(found, expected)
    assert not warned


gene_lists = st.just(GENES[:6]) | st.lists(st.sampled_from(GENES[1:]), unique=True).flatmap(
    lambda genes: st.permutations([GENES[0], *genes])
)


@settings(max_examples=20, phases=[Phase.generate], report_multiple_bugs=False)
@given(
    st.lists(st.tuples(st.integers(1, 4), gene_lists, st.none() | kinds, suffixes), min_size=2, max_size=3),
    kinds,
    extras,
    extras,
    st.sampled_from(["inner", "outer"]),
    suffixes,
    batches,
)
def test_a_merge_is_anndatas(shapes, kind, shared, of_the_first, join, target, batch):
    # anndata cannot fill in a layer that a sample lacks unless the genes differ.
    of_the_first = of_the_first - {"layers"} if join == "outer" else of_the_first
    samples = {
        f"s{number}": sample(number, cells, genes, own or kind, shared | (set() if number else of_the_first))
        for number, (cells, genes, own, _suffix) in enumerate(shapes)
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = [
            write(data, f"{folder}/{name}{each[3]}") for (name, data), each in zip(samples.items(), shapes, strict=True)
        ]
        found, warned = converted(paths, f"{folder}/out{target}", batch, join=join)
    with warnings.catch_warnings(action="ignore"):
        expected = anndata.concat(
            samples, join=join, label="sample", index_unique="_", pairwise=True, uns_merge="unique"
        )
    # anndata drops a gene's facts if a sample lacks the gene, so those are checked against the samples themselves.
    known = sample(genes=expected.var_names, kind=kind, extras=shared | of_the_first)
    is_known = expected.var_names.isin(samples["s0"].var_names) | ("columns" in shared)
    expected.var = known.var
    if "length" in known.var:
        expected.var["length"] = known.var["length"].where(is_known)
    for path in ("varm", "varp"):
        for key, value in getattr(known, path).items():
            if key not in getattr(found, path):
                assert f"{path}/{key}" in warned
                continue
            has = expected.var_names.isin(samples["s0"].var_names)
            ours, value = (
                scipy.sparse.csr_array(each).toarray()[has] for each in (getattr(found, path).pop(key), value)
            )
            np.testing.assert_array_equal(*((each[:, has] if path == "varp" else each) for each in (ours, value)))
    assert_same(found, expected, has_same_types=False)
    assert (found.obs["sample"].dtype, found.X.dtype) == ("category", expected.X.dtype)
    for data in samples.values():
        lost = [
            f"{name}/{key}"
            for name in ("layers", "obsm", "obsp")
            for key in getattr(data, name).keys() - getattr(found, name).keys()
        ]
        lost += [f"obs/{title}" for title in data.obs if title not in found.obs]
        assert all(what in warned for what in lost + ["raw"] * (data.raw is not None and found.raw is None))


@pytest.mark.parametrize(
    ("name", "version", "is_sharded", "target"),
    [
        ("a.h5ad", 2, False, "b.zarr"),
        ("a.zarr", 2, False, "b.h5ad"),
        ("a.zarr", 3, True, "b.zarr.zip"),
        ("a.zarr.zip", 3, False, "b.zarr"),
    ],
)
def test_every_element_passes_through_each_kind_of_store(name, version, is_sharded, target):
    data = sample()
    data.obsm["words"] = np.array([["a", "b"]] * 5, object)
    data.obsm["cube"] = np.arange(30).reshape(5, 2, 3)
    spt.convert(
        write(data, name, version, is_sharded), target, select=(["c3", "c1"], ["E97", "g0"]), compression="gzip"
    )
    assert_same(read(target), data[[3, 1], [2, 0]].copy())


def test_layout_and_dtype_are_for_the_counts_alone():
    data = sample(kind="dense")
    spt.convert(write(data, "a.h5ad"), "b.h5ad", layout="csc", dtype="float64", compression="gzip", comment="mine")
    found = read("b.h5ad")
    assert {(each.format, each.dtype.name) for each in (found.X, found.raw.X, found.layers["counts"])} == {
        ("csc", "float64")
    }
    assert (type(found.obsp["distances"]), found.obsp["distances"].dtype) == (np.ndarray, "float32")
    assert spt.info("b.h5ad", key="X")[0].comment == "mine"
    with h5py.File("b.h5ad") as file:
        assert {file[path].compression for path in ("X/data", "obsm/X_pca", "obs/depth")} == {"gzip"}


@pytest.mark.parametrize("kind", KINDS)
def test_axes_swap_the_cells_and_the_genes(kind):
    data = sample(kind=kind)
    with pytest.warns(spt.DataWarning, match="leaves behind raw"):
        spt.convert(write(data, "a.h5ad"), "b.h5ad", axes=np.array([1, 0]), select=([4, 0],))
    assert_same(read("b.h5ad"), data[[4, 0]].copy().T)


def test_features_are_joined_by_name_of_their_dimension():
    one, other = (
        sample(seed, genes=genes, extras=["layers", "varm"]) for seed, genes in enumerate([GENES[:3], GENES[3:5]])
    )
    other.obs["depth"] = one.obs["depth"]
    spt.convert(
        [write(one, "a.h5ad"), write(other[::-1].copy(), "b.h5ad")], "c.h5ad", concat_axis="features", join="inner"
    )
    assert_same(read("c.h5ad"), anndata.concat([one, other], axis=1, merge="same"))


@pytest.mark.parametrize(("kind", "fill"), [("csr", 0), ("dense", np.nan)])
def test_an_outer_join_fills_in_a_missing_layer_and_a_selection_applies_to_the_whole(kind, fill):
    one, other = sample(0, kind=kind, extras=["layers"]), sample(1, kind=kind, extras=[])
    sources = {"left": write(one, "a.h5ad"), "right": write(other, "b.h5ad")}
    spt.convert(sources, "c.h5ad", join="outer", select=(["c1_right", "c2_left"],))
    found = read("c.h5ad")
    assert found.obs["sample"].tolist() == ["right", "left"]
    expected = [[fill] * 6, scipy.sparse.csr_array(one.layers["counts"]).toarray()[2]]
    np.testing.assert_array_equal(scipy.sparse.csr_array(found.layers["counts"]).toarray(), expected)


def test_what_the_samples_disagree_on_is_named():
    one, other = sample(0), sample(1)
    other.var["length"] += 1
    other.varm["PCs"] *= 2
    other.obsm["X_pca"] = other.obsm["X_pca"][:, :2]
    with pytest.warns(spt.DataWarning) as caught:
        spt.convert([write(one, "a.h5ad"), write(other, "b.h5ad")], "c.h5ad")
    for what in ("var/length", "varm/PCs", "uns/run/seed", "the last columns of obsm/X_pca"):
        assert what in str(caught[0].message)
    found = read("c.h5ad")
    assert (list(found.var), list(found.varp), found.uns["run"]) == (["gene_ids"], ["links"], {"tool": "x"})


def test_an_anndata_without_x_is_carried():
    data = sample()
    del data.X
    spt.convert(write(data, "a.h5ad"), "b.h5ad", select=([2, 0],))
    assert_same(read("b.h5ad"), data[[2, 0]].copy())
    with pytest.raises(spt.FormatError, match=r"a\.h5ad: there is no X to join"):
        spt.convert([write(sample(), "c.h5ad"), "a.h5ad"], "d.h5ad")


@pytest.mark.parametrize(("path", "version"), [("obs", "0.3.0"), ("layers", "0.2.0")])
def test_members_that_go_by_numbers_are_refused(path, version):
    with h5py.File(write(sample(), "a.h5ad"), "a") as file:
        file[path].attrs["encoding-version"] = version
    with pytest.raises(spt.FormatError, match=f"/{path} has an encoding that is not read.*compat"):
        spt.convert("a.h5ad", "b.spt" if path == "obs" else "b.h5ad")


def test_a_stream_is_told_to_be_h5ad():
    data, target = sample(), io.BytesIO()
    spt.convert(
        io.BytesIO(Path(write(data, "a.h5ad")).read_bytes()), target, target_format="h5ad", source_format="h5ad"
    )
    Path("b.h5ad").write_bytes(target.getvalue())
    assert_same(read("b.h5ad"), data)
    spt.save("c", np.eye(2), format="h5ad")
    assert anndata.read_h5ad("c").shape == (2, 2)


def test_a_key_takes_the_matrix_alone():
    spt.convert(write(sample(), "a.h5ad"), "b.h5ad", source_key="X")
    found = read("b.h5ad")
    assert (list(found.obs), list(filter(None, found.layers)), found.obs_names[0]) == ([], [], "c0")


@pytest.mark.parametrize("source", ["a.h5ad", "a.zarr"])
def test_text_and_categories_become_labels(source):
    data = sample(extras=["columns"])
    data.obs.loc["c1", "type"] = None
    with pytest.warns(spt.DataWarning, match="behind /obs/age, /obs/depth, /obs/is_good, /var/length;"):
        spt.convert(write(data, source), "b.spt", select=([1, 0],))
    expected = {"name": ["c1", "c0"], "type": ["", data.obs["type"].iloc[0]], "note": ["né 0 1", "né 0 0"]}
    assert names_in("b.spt")[0] == expected
    assert list(names_in(source)[0]) == ["name"]


@pytest.mark.parametrize("name", ["a.h5ad", "a.zarr"])
def test_a_file_is_recompressed_in_place_but_never_cut(name):
    data = sample(extras=["layers", "columns"])
    write(data, name)
    with pytest.raises(FileExistsError, match="onto itself would lose the entries that are not selected"):
        spt.convert(name, name, select=([0],), overwrite=True)
    with pytest.raises(FileExistsError, match="needs `exist_ok`"):
        spt.convert(name, name, exist_ok=False)
    with pytest.raises(FileExistsError, match="needs `overwrite`"):
        spt.convert(write(sample(1, extras=[]), "b.h5ad"), name)
    spt.convert(name, name, compression="gzip")
    assert_same(read(name), data)
    assert sorted(os.listdir()) == [name, "b.h5ad"]


def test_a_foreign_member_is_named_and_keeps_the_file_from_replacing_itself():
    with h5py.File(write(sample(extras=[]), "a.h5ad"), "r+") as file:
        file["notes"], file.attrs["lab"] = [1], "ours"
    with pytest.warns(spt.DataWarning, match="leaves behind /notes, the attribute lab"):
        spt.convert("a.h5ad", "b.h5ad")
    with pytest.raises(FileExistsError, match="would lose /notes"):
        spt.convert("a.h5ad", "a.h5ad", overwrite=True)


def replace_by(path, value):
    parent, _, name = path.rpartition("/")
    return lambda file: anndata.io.write_elem(file[parent or "/"], name, value)


def encode(path, **attributes):
    return lambda file: file[path].attrs.update({f"encoding-{key}": value for key, value in attributes.items()})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (replace_by("obsm/X_pca", np.ones((4, 2))), r"obsm/X_pca has the shape \(4, 2\), but needs 5 rows to fit obs"),
        (replace_by("layers/counts", scipy.sparse.eye(5, format="csr")), "layers/counts has the shape .* needs 5 by 6"),
        (replace_by("obsm/protein", pd.DataFrame({"a": [1]}, index=index_of("x"))), "obsm/protein has the shape"),
        (replace_by("obs/depth", np.arange(3)), "cannot read /obs: .*"),
        (encode("layers/counts", type="coo_matrix"), "cannot read /layers/counts: .*coo_matrix"),
        (encode("obsp/distances", version="9.0.0"), "cannot read /obsp/distances: .*9.0.0"),
        (encode("uns/run", type="novel"), "cannot read /uns: .*novel.*'run'"),
        (lambda file: file["uns"].__setitem__("far", h5py.ExternalLink("b.h5", "/")), "/uns/far is an external link"),
    ],
)
def test_a_faulty_element_is_named(damage, message):
    with h5py.File(write(sample(), "a.h5ad"), "r+") as file:
        damage(file)
    with pytest.raises(spt.FormatError, match=rf"^a\.h5ad: .*{message}"):
        spt.convert("a.h5ad", "b.h5ad")
    assert os.listdir() == ["a.h5ad"]


def test_genes_that_cannot_be_aligned_are_named():
    write(sample(extras=[]), "a.h5ad")
    with pytest.raises(spt.LayoutError, match=r"b\.h5ad: var has 2 rows, but 6 in a\.h5ad; set `join`"):
        spt.convert(["a.h5ad", write(sample(genes=GENES[8:10], extras=[]), "b.h5ad")], "out.h5ad")
    with pytest.raises(spt.FormatError, match=r"no label is in every file, such as 'E99' of a\.h5ad/var"):
        spt.convert(["a.h5ad", "b.h5ad"], "out.h5ad", join="inner")
    with pytest.raises(spt.FormatError, match=r"'g0' in a\.h5ad/var and 'g5' in c\.h5ad/var; set `join`"):
        spt.convert(["a.h5ad", write(sample(genes=GENES[5::-1], extras=[]), "c.h5ad")], "out.h5ad")
    with warnings.catch_warnings(action="ignore"):
        write(sample(genes=["g1", "g1"], extras=[]), "d.h5ad")
    with pytest.raises(spt.FormatError, match=r"d\.h5ad/var: .* 'E98' is there 2 times"):
        spt.convert(["a.h5ad", "d.h5ad"], "out.h5ad", join="outer")


@pytest.mark.parametrize("name", ["a.h5ad", "a.zarr"])
def test_the_encodings_of_anndata_0_7(name):
    """It marked only dataframes and sparse matrices, kept categories apart, and had the graph in `uns`."""
    import zarr

    counts, graph = scipy.sparse.csr_matrix([[1.0, 0], [0, 2], [3, 4]]), scipy.sparse.eye(3, format="csr")
    root = h5py.File(name, "w") if name == "a.h5ad" else zarr.open_group(name, zarr_format=2)
    arrays = {"obs/_index": np.array(list("abc"), object), "var/_index": np.array(list("xy"), object)}
    arrays |= {
        "obs/type": np.int8([1, 0, 1]),
        "obs/__categories/type": np.array(["B", "T"], object),
        "obsm/pca": np.eye(3),
    }
    for path, value in (arrays | {"X": counts, "uns/neighbors/distances": graph}).items():
        parent, _, key = path.rpartition("/")
        anndata.io.write_elem(root.require_group(parent) if parent else root, key, value)
    for path in arrays:
        for attribute in ("encoding-type", "encoding-version"):
            del root[path].attrs[attribute]
    for table, order in {"obs": ["type"], "var": []}.items():
        root[table].attrs.update(
            {"encoding-type": "dataframe", "encoding-version": "0.1.0", "_index": "_index", "column-order": order}
        )
    root["obs/__categories/type"].attrs["ordered"] = False
    root["obs/type"].attrs["categories"] = (
        root["obs/__categories/type"].ref if name == "a.h5ad" else "__categories/type"
    )
    getattr(root, "close", int)()
    spt.convert(name, "b.h5ad", select=([2, 1],))
    with warnings.catch_warnings(action="ignore"):
        assert_same(read("b.h5ad"), read(name)[[2, 1]].copy())
        spt.convert(name, "c.spt")
    assert names_in("c.spt")[0] == {"name": list("abc"), "type": list("TBT")}


def test_without_anndata_only_a_bare_matrix_is_converted(monkeypatch):
    write(sample(), "a.h5ad")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'sptstore\[anndata\]'"):
        spt.convert("a.h5ad", "b.h5ad")
    spt.convert("a.h5ad", "b.h5ad", source_key="X")
    spt.convert("b.h5ad", "c.h5ad", select=([1],))
    assert names_in("c.h5ad")[0] == {"name": ["c1"]}


def contained(folder, kind):
    return folder if kind == "folder" else shutil.make_archive(folder.parent / "packed", kind, folder)


@pytest.mark.parametrize("kind", ["folder", "tar", "gztar", "zip"])
def test_a_member_is_carried_whole(tmp_path, kind):
    (folder := tmp_path / "files").mkdir()
    paths = [folder / "a.h5ad", folder / "b.h5ad"]
    for seed, path in enumerate(paths):
        write(sample(seed), path)
    source = contained(folder, kind)
    spt.convert(source, tmp_path / "one.h5ad", source_key="b.h5ad")
    assert_same(read(tmp_path / "one.h5ad"), read(paths[1]))
    with warnings.catch_warnings(action="ignore", category=spt.DataWarning):
        spt.convert([source], tmp_path / "members.h5ad")
        spt.convert(paths, tmp_path / "files.h5ad")
    assert_same(read(tmp_path / "members.h5ad"), read(tmp_path / "files.h5ad"))
    assert len(read(tmp_path / "members.h5ad").layers) > 0


@pytest.mark.parametrize("kind", ["folder", "gztar", "zip"])
def test_a_key_that_names_only_a_member_does_not_silence_what_that_holds(tmp_path, kind):
    (folder := tmp_path / "files").mkdir()
    write(sample(extras=["layers"]), folder / "a.h5ad")
    (folder / "notes.txt").write_text("notes")
    source = contained(folder, kind)
    with pytest.warns(spt.DataWarning, match="layers.*a.h5ad/X") as caught:
        spt.convert(source, tmp_path / "a.spt", source_key="a.h5ad")
    assert "notes" not in str(caught[0].message)
    spt.convert(source, tmp_path / "x.h5ad", source_key="a.h5ad/X")
    assert len(read(tmp_path / "x.h5ad").layers) == 0


def test_the_members_beside_a_whole_anndata_are_named(tmp_path):
    (folder := tmp_path / "files").mkdir()
    write(sample(), folder / "a.h5ad")
    (folder / "notes.md").write_text("notes")
    with pytest.warns(spt.DataWarning, match="leaves behind notes.md$"):
        spt.convert(contained(folder, "gztar"), tmp_path / "out.h5ad")
    assert_same(read(tmp_path / "out.h5ad"), read(folder / "a.h5ad"))


def test_an_h5py_group_is_one_source():
    data = sample()
    with h5py.File(write(data, "a.h5ad")) as file:
        spt.convert(file, "whole.h5ad")
        spt.convert(file["layers/counts"], "counts.spt")
    assert_same(read("whole.h5ad"), data)
    assert spt.load("counts.spt").equals(spt.as_tensor(data.layers["counts"]))
    assert spt.read_labels("counts.spt")[0]["name"].tolist() == list(data.obs_names)


@pytest.mark.parametrize("titles", [["name"], [f"score{number}" for number in range(1030)]], ids=["name", "many"])
def test_columns_that_could_not_be_labels_are_carried(titles):
    data = sample(extras=[])
    data.obs = pd.DataFrame(1, index=data.obs_names, columns=titles)
    spt.convert(write(data, "a.h5ad"), "b.h5ad")
    assert_same(read("b.h5ad"), data)


def test_a_merge_stores_columns_whose_types_differ():
    one, other = sample(cells=2, genes=GENES[:2], extras=[]), sample(cells=1, genes=GENES[1:3], extras=[])
    one.obs["sample"], one.obs["batch"], other.obs["batch"] = 7, [1, 2], "pilot"
    one.var["symbol"], one.var.index = one.var_names, one.var_names.rename("symbol")
    spt.convert([write(one, "a.h5ad"), write(other, "b.h5ad")], "c.h5ad", join="outer")
    found = read("c.h5ad")
    assert (list(found.obs["sample"]), list(found.obs["batch"])) == (["7", "7", "b"], ["1", "2", "pilot"])
    assert (list(found.var_names), list(found.var["symbol"].dropna())) == (GENES[:3], GENES[:2])


def test_an_archive_in_an_archive_names_what_is_left_behind(tmp_path):
    for name in ("inner", "outer"):
        os.mkdir(name)
    write(sample(extras=["layers"]), "inner/a.h5ad")
    Path("inner/notes.md").write_text("notes")
    shutil.make_archive("outer/inner", "gztar", "inner")
    source = contained(tmp_path / "outer", "tar")
    with pytest.warns(spt.DataWarning, match="leaves behind notes.md$"):
        spt.convert(source, "out.h5ad")
    with pytest.warns(spt.DataWarning, match="layers"):
        spt.convert(source, "out.spt", source_key="inner.tar.gz/a.h5ad")


@pytest.mark.parametrize("other", ["b.zarr", "b.h5ad"])
def test_a_store_does_not_hide_the_rest_of_its_zip(tmp_path, other):
    (folder := tmp_path / "files").mkdir()
    for name in ("a.zarr", other):
        write(sample(extras=[]), folder / name)
    with pytest.raises(spt.FormatError, match=r"beside the Zarr store .*; unpack it"):
        spt.convert([contained(folder, "zip")], "out.h5ad")


def test_the_stores_in_a_folder_are_samples():
    os.mkdir("files")
    paths = [write(sample(seed), f"files/{name}") for seed, name in enumerate(["a.h5ad", "b.zarr", "c.h5ad"])]
    assert_same(converted(["files"], "folder.h5ad", None)[0], converted(paths, "paths.h5ad", None)[0])
    with pytest.raises(FileExistsError, match="onto itself"):
        spt.convert("files", paths[1], source_key="b.zarr", select=([1],), overwrite=True)
    spt.convert("files", "b.h5ad", source_key="b.zarr")
    assert_same(read("b.h5ad"), read(paths[1]))


@pytest.mark.parametrize(("kind", "other"), [("folder", "c.h5ad"), ("zip", "c.h5ad"), ("tar", "c.zarr")])
def test_a_join_names_the_samples_that_it_does_not_take(tmp_path, kind, other):
    (folder := tmp_path / "files").mkdir()
    write(sample(extras=[]), folder / other)
    for name in "ab":
        spt.convert(folder / other, f"{folder}/{name}/", source_key="X")
    with pytest.warns(spt.DataWarning, match=f"the join leaves behind {other}$"):
        spt.convert([contained(folder, kind)], "out.h5ad")


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("files", "files/a.h5ad", {"source_key": "a.h5ad"}),
        ("files", "files/a.h5ad", {"source_key": "a.h5ad/X", "target_key": "X"}),
        (["files"], "files/a.h5ad", {"source_key": "*.h5ad"}),
        ("file://{}/files/a.h5ad", "files/a.h5ad", {}),
        ("tenx", "tenx/matrix.mtx.gz", {}),
        ("tenx/matrix.mtx.gz", "tenx/", {}),
        ("tenx/GSM1_matrix.mtx.gz", "tenx/", {"target_key": "GSM1_"}),
    ],
)
def test_a_file_under_another_name_is_still_the_source(tmp_path, source, target, options):
    os.mkdir("files")
    for name in "ab":
        write(sample(extras=["layers"]), f"files/{name}.h5ad")
    for prefix in (None, "GSM1_"):
        spt.convert("files/a.h5ad", "tenx/", source_key="X", target_key=prefix)
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    source = source.format(tmp_path) if isinstance(source, str) else source
    with pytest.raises(FileExistsError, match="onto itself"):
        spt.convert(source, target, select=([1, 0],), overwrite=True, **options)
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before


@pytest.mark.parametrize("name", ["a.h5ad", "a.zarr", "a.zarr.zip"])
def test_one_matrix_does_not_replace_its_own_anndata(name):
    spt.convert(write(data := sample(extras=["layers"]), "first.h5ad"), name)
    for options in ({"source_key": "X"}, {"source_key": "layers/counts"}, {"labels": False}):
        with pytest.raises(FileExistsError, match="onto itself"):
            spt.convert(name, name, overwrite=True, **options)
    with spt.open(name) as lazy, pytest.raises(FileExistsError, match="onto itself"):
        spt.save(name, lazy, overwrite=True)
    assert_same(read(name), data)
    spt.convert(name, bare := f"bare-{name}", source_key="X")
    with pytest.raises(FileExistsError, match="not selected"):
        spt.convert(bare, bare, select=([1],))
    spt.convert(bare, bare, dtype="float64")
    assert (read(bare).X != data.X).nnz == 0


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("target", ["b.h5ad", "b.zarr"])
def test_a_dense_matrix_needs_a_type_that_anndata_has(dtype, target):
    with pytest.raises(spt.FormatError, match=f"AnnData cannot hold {dtype}"):
        spt.convert(write(sample(kind="dense", extras=[]), "a.h5ad"), target, dtype=dtype)
    assert os.listdir() == ["a.h5ad"]


def test_the_gaps_of_a_merge_round_no_integer():
    one, other = sample(cells=2, genes=GENES[:2], extras=[]), sample(cells=1, genes=GENES[1:3], extras=[])
    one.obs["id"] = one.var["id"] = ids = [2**60 + 1, -(2**60) - 3]
    one.obsm["ids"] = one.obs[["id"]]
    spt.convert([write(one, "a.h5ad"), write(other, "b.h5ad")], "c.h5ad", join="outer")
    found = read("c.h5ad")
    for frame in (found.obs, found.var, found.obsm["ids"]):
        assert frame["id"].tolist() == [*ids, pd.NA]


def test_an_anndata_in_a_group_names_what_is_left_behind():
    with h5py.File("a.h5", "w") as file:
        anndata.io.write_elem(file, "mod/rna", sample(extras=["layers"]))
        with pytest.warns(spt.DataWarning, match="/mod/rna/layers") as caught:
            spt.convert(file["mod/rna"], "b.h5ad")
        key = str(caught[0].message).partition("`source_key` to ")[2].split()[0]
        spt.convert(file["mod/rna"], "c.h5ad", source_key=key)


@pytest.mark.parametrize("path", ["a.zarr/X", "a.zarr/layers/counts"])
def test_the_folder_of_an_element_is_read_but_not_replaced(path):
    write(data := sample(extras=["layers"]), "a.zarr")
    spt.convert(path, "a.spt")
    with pytest.raises(spt.FormatError, match="cannot be written alone"):
        spt.convert("a.spt", path, overwrite=True)
    assert_same(read("a.zarr"), data)


@pytest.mark.parametrize("target", ["b.h5ad", "b.zarr"])
@pytest.mark.parametrize("option", [{"target_field": "pattern"}, {"target_symmetry": "symmetric"}], ids=str)
def test_a_field_or_a_symmetry_is_not_ignored(target, option):
    with pytest.raises(ValueError, match=r"(field|symmetry)`.*leave it out"):
        spt.convert(write(sample(extras=[]), "a.h5ad"), target, **option)


def test_a_whole_anndata_is_selected_by_cellxgenes_symbols():
    data = sample(extras=["layers"])
    data.var["feature_name"] = pd.Categorical(list("uvwxyz"))
    spt.convert(write(data, "a.h5ad"), "b.h5ad", select=(slice(None), ["z", "g1"]))
    assert_same(read("b.h5ad"), data[:, [5, 1]].copy())


@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
@pytest.mark.parametrize("join", ["inner", "outer"])
@pytest.mark.parametrize("widths", [(2, None), (None, 2), (2, 1)])
def test_arrays_of_text_merge_with_empty_gaps(tmp_path, widths, join, suffix):
    samples = [sample(seed, extras=()) for seed in range(2)]
    for data, width in zip(samples, widths, strict=True):
        if width:
            data.obsm["tags"] = np.array([[f"é{row}{column}" for column in range(width)] for row in range(5)], object)
    paths = [write(data, tmp_path / f"{number}{suffix}") for number, data in enumerate(samples)]
    found, warned = converted(paths, tmp_path / f"out{suffix}", None, join=join)
    expected = anndata.concat(samples, join=join, index_unique="_").obsm
    assert found.obsm.keys() == expected.keys()
    if expected:
        assert found.obsm["tags"].tolist() == np.where(pd.isna(expected["tags"]), "", expected["tags"]).tolist()
    assert ("obsm/tags" in warned) == (join == "inner")


@pytest.mark.parametrize("tags", [np.full((5, 2), b"ab"), np.full((5, 2, 3), "ab", object)], ids=["bytes", "rank 3"])
def test_any_array_of_text_has_empty_gaps(tmp_path, tags):
    (tagged := sample(extras=())).obsm["tags"] = tags
    paths = [write(tagged, tmp_path / "a.h5ad"), write(sample(extras=()), tmp_path / "b.h5ad")]
    found, _ = converted(paths, tmp_path / "out.h5ad", None, join="outer")
    assert found.obsm["tags"].tolist() == [*tags.tolist(), *np.full_like(tags, "").tolist()]


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_an_array_of_text_follows_its_genes(tmp_path, join):
    samples = [sample(genes=genes, extras=()) for genes in (GENES[:6], GENES[8:2:-1])]
    for data in samples if join == "inner" else samples[1:]:
        data.varm["tags"] = np.array([[gene, "x"] for gene in data.var_names], object)
    paths = [write(data, tmp_path / f"{number}.h5ad") for number, data in enumerate(samples)]
    found, warned = converted(paths, tmp_path / "out.h5ad", None, join=join)
    expected = pd.DataFrame(samples[1].varm["tags"], samples[1].var_names).reindex(found.var_names, fill_value="")
    assert (found.varm["tags"].tolist(), warned) == (expected.to_numpy().tolist(), "")


def test_the_layers_share_the_memory_for_a_selection(tmp_path):
    matrix = scipy.sparse.random_array((300_000, 3), density=0.01, format="csr", rng=0)
    data = anndata.AnnData(matrix, layers={f"layer{number}": matrix * number for number in range(1, 7)})
    cells = np.delete(np.arange(data.n_obs), 7)
    spt.convert(write(data, tmp_path / "a.h5ad"), tmp_path / "b.h5ad", select=(cells,), memory_limit="12MB")
    assert_same(read(tmp_path / "b.h5ad"), data[cells].copy())
