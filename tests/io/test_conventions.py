"""Other programs' HDF5 files: the main matrix without a key, the right way round, and its names."""

import json
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import DATA, ROOT
from labelled import names_in
from peers import peer

import sptstore as spt
from sptstore.io.opening import open_tensor
from sptstore.io.options import Reading
from sptstore.io.work import Work

PUBLIC = ROOT.parent / "shared" / "public"
WIDE = np.array([[0, 5.0, 0, 1], [2, 0, 0, 0], [0, 0, 7, 0]])
SQUARE = np.array([[0, 5.0, 0], [0, 0, 7], [2, 0, 1]])
ROWS, COLUMNS = ["007", 'a "b"', "007"], ["é", "A&amp;B", "1e3", "細胞"]


def labels(path, key=None):
    return names_in(path, key=key)


def dim_names(path, key=None):
    with Work() as work:
        return open_tensor(path, work, Reading(key=key)).describe().dim_names


def left_behind(path):
    with Work() as work:
        return open_tensor(path, work, Reading()).left_behind()


def assert_converts(path, dense, axes):
    """To AnnData, with its names."""
    with warnings.catch_warnings(action="ignore"):
        spt.convert(path, target := path.with_name("converted.h5ad"))
        data = anndata.read_h5ad(target)
    np.testing.assert_array_equal(data.X.toarray(), dense.transpose(axes))
    assert [list(data.obs_names), list(data.var_names)] == [labels(path)[axis]["name"] for axis in axes]


def fixed(names):
    return np.array([name.encode() for name in names])


def add_matrix(file, key, matrix):
    group = file.create_group(key)
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    return group


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("csr_layout_attribute.h5", SQUARE),
        ("csr_shape_dataset.h5", WIDE),
        ("table.biom", WIDE),
        ("counts.h5seurat", WIDE),
        ("tenx_with_latents.h5", WIDE.T),
    ],
)
def test_the_main_matrix_needs_no_key(name, expected):
    with warnings.catch_warnings(action="error"), spt.open(path := DATA / "reported" / name) as lazy:
        np.testing.assert_array_equal(spt.load(path).to_dense(), expected)
        np.testing.assert_array_equal(lazy[1:, 1:].to_dense(), expected[1:, 1:])


def test_an_embedding_is_not_the_main_matrix():
    with pytest.raises(spt.FormatError, match=r"`key`.*/obsm/X_umap"):
        spt.load(DATA / "reported/no_x_embedding.h5ad")


def test_10x_version_3(tmp_path):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        group = add_matrix(file, "matrix", scipy.sparse.csc_array(WIDE))
        group.update(shape=WIDE.shape, barcodes=fixed(COLUMNS))
        features = {"name": ROWS, "id": "abc", "feature_type": "xxy", "genome": "ggg", "_all_tag_keys": ["genome"]}
        group.update({f"features/{title}": fixed(names) for title, names in features.items()})
        file["droplet_latents/cell_probability"] = np.ones(4)
    assert labels(path) == [{"name": ROWS, "gene_ids": [*"abc"], "feature_types": [*"xxy"]}, {"name": COLUMNS}]
    assert dim_names(path) == ("features", "cells")
    assert left_behind(path) == ["/droplet_latents", "/matrix/features/genome"]
    assert_converts(path, WIDE, (1, 0))


def test_the_features_of_10x_reach_anndata_as_scanpy_reads_them(tmp_path):
    features = {"name": "ABC", "id": "abc", "feature_type": "xxy", "genome": ["GRCh38", "mm10", ""]}
    features |= {"sequence": ["", "", "ACGT"], "_all_tag_keys": ["genome", "sequence"]}
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        group = add_matrix(file, "matrix", scipy.sparse.csc_array(WIDE))
        group.update(shape=WIDE.shape, barcodes=fixed("pqrs"))
        group.update({f"features/{title}": fixed(names) for title, names in features.items()})
    with warnings.catch_warnings(action="error", category=spt.DataWarning):
        spt.convert(path, tmp_path / "one.h5ad")
        spt.convert({"a": path, "b": path}, tmp_path / "two.h5ad")
    with warnings.catch_warnings(action="ignore"):
        expected = peer("scanpy").read_10x_h5(path, gex_only=False).var
    for name in ("one.h5ad", "two.h5ad"):
        assert anndata.read_h5ad(tmp_path / name).var.to_dict() == expected.to_dict()
    with pytest.warns(spt.DataWarning, match="genome"):
        spt.convert(path, f"{tmp_path}/folder/")


def test_10x_version_2_has_a_matrix_for_each_genome(tmp_path):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        for genome in ("hg19", "mm10"):
            group = add_matrix(file, genome, scipy.sparse.csc_array(WIDE))
            group.update(shape=WIDE.shape, barcodes=COLUMNS, gene_names=ROWS, genes=[genome] * 3)
    with pytest.raises(spt.FormatError, match="`key` to one of /hg19, /mm10"):
        spt.load(path)
    assert labels(path, "mm10") == [{"name": ROWS, "gene_ids": ["mm10"] * 3}, {"name": COLUMNS}]


def test_biom_holds_its_matrix_twice(tmp_path):
    with h5py.File(path := tmp_path / "t.biom", "w") as file:
        file.attrs["shape"] = SQUARE.shape
        add_matrix(file, "observation/matrix", scipy.sparse.csr_array(SQUARE))
        add_matrix(file, "sample/matrix", scipy.sparse.csc_array(SQUARE))
        file.update({"observation/ids": ROWS, "sample/ids": COLUMNS[:3], "sample/metadata/depth": [1, 2, 3]})
    for key, layout in [(None, "csr"), ("sample/matrix", "csc")]:
        tensor = spt.load(path, key=key)
        assert (tensor.layout.name, tensor.to_dense().tolist()) == (layout, SQUARE.tolist())
        assert labels(path, key) == [{"name": ROWS}, {"name": COLUMNS[:3]}]
    assert (dim_names(path), left_behind(path)) == (("features", "cells"), ["/sample/metadata"])
    assert_converts(path, SQUARE, (1, 0))


@pytest.mark.parametrize("has_dims", [True, False])
def test_h5seurat(tmp_path, has_dims):
    with h5py.File(path := tmp_path / "t.h5seurat", "w") as file:
        file.attrs["active.assay"] = np.array(["RNA"], h5py.string_dtype())
        matrices = {"assays/ADT/counts": 3 * WIDE, "assays/RNA/counts": WIDE, "assays/RNA/data": 2 * WIDE}
        for key, dense in {**matrices, "graphs/nn": np.eye(4, k=1)}.items():
            group = add_matrix(file, key, scipy.sparse.csc_array(dense))
            group.attrs.update({"dims": dense.shape} if has_dims else {})
        file.update({"cell.names": COLUMNS, "assays/ADT/features": [*"xyz"], "assays/RNA/features": ROWS})
        file.update({"assays/RNA/scale.data": WIDE[:2].T, "assays/RNA/scaled.features": ROWS[:2]})
    np.testing.assert_array_equal(spt.load(path).to_dense(), WIDE)
    assert (dim_names(path), labels(path)) == (("features", "cells"), [{"name": ROWS}, {"name": COLUMNS}])
    assert_converts(path, WIDE, (1, 0))
    scaled = (path, "assays/RNA/scale.data")
    assert (dim_names(*scaled), labels(*scaled)) == (("features", "cells"), [{"name": ROWS[:2]}, {"name": COLUMNS}])
    np.testing.assert_array_equal(spt.load(path, key=scaled[1]).to_dense(), WIDE[:2])
    with spt.open(path, key=scaled[1]) as lazy:
        np.testing.assert_array_equal(lazy[1:, 1:3].to_dense(), WIDE[1:2, 1:3])
    np.testing.assert_array_equal(spt.load(path, key="graphs/nn").to_dense(), np.eye(4, k=1))
    assert (dim_names(path, "graphs/nn"), labels(path, "graphs/nn")) == (("cells", "cells"), [{"name": COLUMNS}] * 2)
    with h5py.File(path, "r+") as file:
        del file["assays/RNA/counts"]
    np.testing.assert_array_equal(spt.load(path).to_dense(), 2 * WIDE)
    with h5py.File(path, "r+") as file:
        del file.attrs["active.assay"]
    with pytest.raises(spt.FormatError, match="`key` to one of /assays/ADT/counts, /assays/RNA/data"):
        spt.load(path)


@pytest.mark.parametrize("errors", ["xmlcharrefreplace", None], ids=["escaped", "UTF-8"])
def test_loom(tmp_path, errors):
    cells = np.array([name.encode("ascii", errors) for name in COLUMNS]) if errors else COLUMNS
    with h5py.File(path := tmp_path / "t.loom", "w") as file:
        file.update({"matrix": WIDE, "layers/spliced": 2 * WIDE, "col_attrs/CellID": cells, "col_attrs/n": np.ones(4)})
        file.update({"row_attrs/Gene": ROWS, "row_attrs/Accession": [7, 8, 9], "attrs/LOOM_SPEC_VERSION": "3.0.0"})
    np.testing.assert_array_equal(spt.load(path).to_dense(), WIDE)
    for key in (None, "layers/spliced"):
        assert labels(path, key) == [{"name": ROWS, "gene_ids": [*"789"]}, {"name": COLUMNS}]
        assert dim_names(path, key) == ("features", "cells")
    assert left_behind(path) == ["/col_attrs/n", "/layers"]
    assert_converts(path, WIDE, (1, 0))


def test_artifactdb_may_name_one_dimension(tmp_path):
    with h5py.File(path := tmp_path / "matrix.h5", "w") as file:
        group = add_matrix(file, "compressed_sparse_matrix", scipy.sparse.csr_array(WIDE))
        group.attrs.update(layout="CSR", type="number")
        group.update({"shape": np.array(WIDE.shape, np.uint64), "names/1": COLUMNS})
    assert (labels(path), dim_names(path), left_behind(path)) == ([None, {"name": COLUMNS}], None, [])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("index_name", [None, "symbol"])
def test_each_string_encoding_of_anndata(tmp_path, dtype, index_name):
    identifiers = pd.array(["a", "b", "c", "a" if dtype is object else None], dtype)
    var = pd.DataFrame({"gene_ids": identifiers, "n": 1.0}, pd.Index(COLUMNS, dtype, name=index_name))
    path = tmp_path / "t.h5ad"
    with h5py.File(path, "w") as file, anndata.settings.override(allow_write_nullable_strings=True):
        for name, element in {"X": WIDE, "obs": pd.DataFrame(index=pd.Index(ROWS, dtype)), "var": var}.items():
            anndata.io.write_elem(file, name, element)
    assert labels(path) == [{"name": ROWS}, {"name": COLUMNS, "gene_ids": [*"abc", "a" if dtype is object else ""]}]
    assert left_behind(path) == ["/var/n"]


def test_each_slot_of_an_anndata_has_its_own_names(tmp_path):
    cells, genes = {"name": [*"xyz"]}, {"name": COLUMNS[:2]}
    data = anndata.AnnData(scipy.sparse.csr_matrix(WIDE), pd.DataFrame(index=[*"xyz"]), pd.DataFrame(index=COLUMNS))
    data.raw = data
    data = data[:, :2].copy()
    data.layers["X"], data.obsp["a"], data.varp["a"] = WIDE[:, :2], SQUARE, np.eye(2)
    data.obsm["a"], data.varm["a"], data.uns["X"] = WIDE, np.eye(2), WIDE
    data.write_h5ad(path := tmp_path / "t.h5ad")
    expected = {
        None: (("cells", "features"), [cells, genes]),
        "layers/X": (("cells", "features"), [cells, genes]),
        "raw/X": (("cells", "features"), [cells, {"name": COLUMNS}]),
        "obsp/a": (("cells", "cells"), [cells, cells]),
        "varp/a": (("features", "features"), [genes, genes]),
        "obsm/a": (("cells", None), [cells, None]),
        "varm/a": (("features", None), [genes, None]),
        "uns/X": (None, [None, None]),
    }
    assert {key: (dim_names(path, key), labels(path, key)) for key in expected} == expected


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_the_tables_of_old_anndata(tmp_path, version):
    with h5py.File(path := tmp_path / "t.h5ad", "w") as file:
        file.update(X=WIDE, obs=np.rec.fromarrays([fixed(ROWS), np.ones(3)], names=["index", "n"]))
        if version == "0.6":
            file["var"] = np.rec.fromarrays([fixed(COLUMNS), [1, 0, 0, -1]], names=["index", "feature_types"])
            file["uns/feature_types_categories"] = fixed("ab")
        else:
            file.update({"var/index": COLUMNS, "var/feature_types": [1, 0, 0, -1]})
            file["var"].attrs["_index"], file["var/__categories/feature_types"] = "index", [*"ab"]
            file["var/feature_types"].attrs["categories"] = file["var/__categories/feature_types"].ref
    assert labels(path) == [{"name": ROWS}, {"name": COLUMNS, "feature_types": [*"baa", ""]}]
    assert left_behind(path) == ["/obs/n"]


@pytest.mark.parametrize(
    ("barcodes", "message"),
    [
        (COLUMNS[:3], "/m/barcodes has 3 names, but dimension 1 of /m has the extent 4"),
        ([b"a", b"b", b"caf\xe9", b"d"], "offset 2 of /m/barcodes is not UTF-8"),
        (h5py.ExternalLink("other.h5", "/"), "/m/barcodes is an external link"),
    ],
)
def test_bad_names_are_refused_only_when_they_are_wanted(tmp_path, barcodes, message):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        add_matrix(file, "m", scipy.sparse.csc_array(WIDE)).update(shape=WIDE.shape, barcodes=barcodes)
    np.testing.assert_array_equal(spt.load(path).to_dense(), WIDE)
    with pytest.raises(spt.FormatError, match=message):
        labels(path)


@pytest.mark.skipif(not PUBLIC.exists(), reason="other projects' sample files are not here")
def test_public_files():
    (case,) = (case for case in json.loads((PUBLIC / "other/expected.json").read_text()) if ".biom" in case["file"])
    tensor = spt.load(path := PUBLIC / "other" / case["file"])
    coords, values = tensor.entries()
    assert (list(tensor.shape), (1 + coords[0] + 2 * coords[1]) @ values) == (case["shape"], case["weighted_sum"][0])
    assert ([columns["name"][-1] for columns in labels(path)], left_behind(path)) == (case["last_names"], [])
    features, barcodes = labels(PUBLIC / "hdf5/tenx_v3.h5")
    assert [names[0] for names in features.values()] == ["CH507-9B2.2", "ENSG00000279493", "Gene Expression"]
    assert barcodes["name"][-1] == "TTTGGTTGTAGAATAC-1"
    assert [columns["name"][-1] for columns in labels(PUBLIC / "hdf5/tenx_v2.h5")] == ["S100B", "TTTATGCCATCCGTGG-1"]


@pytest.mark.parametrize("anndatas_layout", [None, "csr", "csc"])
@pytest.mark.parametrize("slot", ["counts", "layers/counts"])
def test_h5seurat_of_seurat_5_or_from_anndata(tmp_path, slot, anndatas_layout):
    """SeuratDisk leaves AnnData's mark on the arrays of cells by genes."""
    with h5py.File(path := tmp_path / "t.h5seurat", "w") as file:
        file.update({"cell.names": COLUMNS, "assays/RNA/features": ROWS})
        stored = scipy.sparse.csr_array(WIDE) if anndatas_layout == "csc" else scipy.sparse.csc_array(WIDE)
        add_matrix(file, "assays/RNA/data", 2 * scipy.sparse.csc_array(WIDE))
        group = add_matrix(file, f"assays/RNA/{slot}", stored)
        group.attrs.update(
            {"dims": WIDE.shape} | ({"encoding-type": f"{anndatas_layout}_matrix"} if anndatas_layout else {})
        )
    np.testing.assert_array_equal(spt.load(path).to_dense(), WIDE)
    assert (dim_names(path), labels(path)) == (("features", "cells"), [{"name": ROWS}, {"name": COLUMNS}])
