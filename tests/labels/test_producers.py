"""A matrix with its lists, as each program names them, in every kind of container."""

import gzip
import io
import os
import shutil
import tarfile
import warnings
import zipfile
from pathlib import Path

import anndata
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from labelled import COUNTS, lines_of, names_in
from numpy.testing import assert_array_equal

import sptstore as spt
from sptstore.cli import main
from sptstore.io.opening import samples_in
from sptstore.io.work import Work

IDS, SYMBOLS, CELLS = ["E1", "E2", "E3", "E4"], ["CD4", "7SK", "CD4", "é"], ["AAAC-1", "AAAG-1", "AACT-1"]
FEATURES, BARCODES = lines_of(IDS, SYMBOLS, ["Gene Expression"] * 4), lines_of(CELLS)
STARTS, ENDS = ["10", "20", "30", "40"], ["15", "25", "35", "45"]
JUNCTIONS = lines_of("1234", STARTS, ENDS, *["1111"] * 6)
REGIONS = ["1:10-15", "2:20-25", "3:30-35", "4:40-45"]


def mtx(dense):
    scipy.io.mmwrite(file := io.BytesIO(), scipy.sparse.coo_array(dense), symmetry="general")
    return file.getvalue().decode()


BY_GENE, BY_CELL = mtx(COUNTS), mtx(COUNTS.T)
# The matrix comes first, and the names that the features must get come last.
PRODUCERS = {
    "Cell Ranger 2": ({"matrix.mtx": BY_GENE, "genes.tsv": lines_of(IDS, SYMBOLS), "barcodes.tsv": BARCODES}, SYMBOLS),
    "Cell Ranger 3": ({"matrix.mtx.gz": BY_GENE, "features.tsv.gz": FEATURES, "barcodes.tsv.gz": BARCODES}, SYMBOLS),
    "ATAC": ({"matrix.mtx": BY_GENE, "peaks.bed": lines_of("1234", STARTS, ENDS), "barcodes.tsv": BARCODES}, REGIONS),
    "prefix": ({"G1_matrix.mtx.gz": BY_GENE, "G1_genes.tsv.gz": FEATURES, "G1_barcodes.tsv.gz": BARCODES}, SYMBOLS),
    "suffix": ({"G_matrix_a.mtx": BY_GENE, "G_features_a.txt": FEATURES, "G_barcodes_a.tsv": BARCODES}, SYMBOLS),
    "capitals": ({"G.Counts.mtx": BY_GENE, "G.Genes.tsv": FEATURES, "G.Barcodes.tsv": BARCODES}, SYMBOLS),
    "no word": ({"GSM1.mtx.gz": BY_GENE, "GSM1_genes.tsv.gz": FEATURES, "GSM1_barcodes.tsv.gz": BARCODES}, SYMBOLS),
    "shared": ({"GSM1_matrix.mtx": BY_GENE, "GSE9_features.tsv.gz": FEATURES, "GSM1_barcodes.tsv": BARCODES}, SYMBOLS),
    "velocyto": ({"unspliced.mtx": BY_GENE, "features.tsv": FEATURES, "barcodes.tsv": BARCODES}, SYMBOLS),
    "junctions": (
        {
            "matrix.mtx": BY_GENE,
            "features.tsv": JUNCTIONS,
            "barcodes.tsv": BARCODES,
        },
        REGIONS,
    ),
    "bustools": ({"out.mtx": BY_CELL, "out.genes.txt": lines_of(IDS), "out.barcodes.txt": BARCODES}, IDS),
    "kb": (
        {
            "cells_x_genes.mature.mtx": BY_CELL,
            "cells_x_genes.genes.txt": lines_of(IDS),
            "cells_x_genes.genes.names.txt": lines_of(SYMBOLS),
            "cells_x_genes.barcodes.txt": BARCODES,
        },
        SYMBOLS,
    ),
    "alevin": ({"quants_mat.mtx": BY_CELL, "quants_mat_cols.txt": lines_of(IDS), "quants_mat_rows.txt": BARCODES}, IDS),
    "Parse": (
        {
            "count_matrix.mtx": BY_CELL,
            "all_genes.csv": "gene_id,gene_name,genome\n" + lines_of(IDS, SYMBOLS, "hhhh").replace("\t", ","),
            "cell_metadata.csv": "bc_wells,sample\n" + BARCODES.replace("\n", ",one\n"),
        },
        SYMBOLS,
    ),
    "Atlas": ({"E-1.tpm.mtx": BY_GENE, "E-1.tpm.mtx_rows": lines_of(IDS, IDS), "E-1.tpm.mtx_cols": BARCODES}, IDS),
}
TENX = PRODUCERS["Cell Ranger 3"][0]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def folder_of(files, folder="s"):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") and isinstance(content, str) else data)
    return folder


def packed(files, path, inside="download/"):
    """An archive that has the files in the order given."""
    folder = folder_of(files, f"{path}.files")
    is_zip = path.endswith(".zip")
    mode = "w:gz" if path.endswith(".gz") else "w"
    with zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED) if is_zip else tarfile.open(path, mode) as archive:
        for name in files:
            (archive.write if is_zip else archive.add)(Path(folder, name), inside + name)
    return path


def sample(prefix, scale=1):
    return {prefix + name: mtx(scale * COUNTS) if ".mtx" in name else text for name, text in TENX.items()}


WAYS = {
    "folder": folder_of,
    "path": lambda files: Path(folder_of(files), next(iter(files))),
    "tar": lambda files: packed(files, "s.tar"),
    "tar.gz": lambda files: packed(files, "s.tar.gz"),
    "lists first": lambda files: packed(dict(reversed(files.items())), "s.tar.gz"),
    "pipe": lambda files: Pipe(Path(packed(files, "s.tar.gz")).read_bytes()),
    "zip": lambda files: packed(files, "s.zip"),
    "piped zip": lambda files: Pipe(Path(packed(files, "s.zip")).read_bytes()),
    "nested": lambda files: packed({"GSM1.tar.gz": Path(packed(files, "s.tar.gz")).read_bytes()}, "RAW.tar", ""),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("producer", PRODUCERS)
def test_every_producer_in_every_container(producer, way):
    files, features = PRODUCERS[producer]
    warnings.filterwarnings("ignore", ".*further fields")
    spt.convert(WAYS[way](files), "t.spt", fsync=False)
    (facts,) = spt.info("t.spt")
    axes = facts.dim_names.index("features"), facts.dim_names.index("cells")
    assert_array_equal(spt.load("t.spt", axes=axes).to_dense(), COUNTS)
    assert [table["name"] for table in names_in("t.spt", axes=axes)] == [features, CELLS]
    (found,) = spt.info(WAYS[way](files))
    assert (found.dim_names, found.first_labels) == (facts.dim_names, facts.first_labels)


@pytest.mark.parametrize("producer", ["ATAC", "kb", "Parse"])
def test_anndata_gets_cells_by_genes(producer):
    files, features = PRODUCERS[producer]
    warnings.filterwarnings("ignore", ".*further fields|Variable names are not unique")
    spt.convert(folder_of(files), "t.h5ad")
    found = anndata.read_h5ad("t.h5ad")
    assert (list(found.obs_names), list(found.var_names)) == (CELLS, features)
    assert list(found.var["gene_ids"]) == (REGIONS if producer == "ATAC" else IDS)
    assert_array_equal(found.X.toarray(), COUNTS.T)


@pytest.mark.parametrize("way", ["folder", "tar", "tar.gz", "pipe", "zip"])
def test_a_key_chooses_a_sample(way):
    files = sample("GSM1_a_") | sample("GSM2_b_", 2)
    with pytest.raises(spt.FormatError, match=r"2 matrices with lists; set `key` to one of \S*GSM1_a_, \S*GSM2_b_$"):
        spt.load(WAYS[way](files))
    for key in (spt.info(WAYS[way](files))[1].key, "GSM2_b_", "GSM2_b", "GSM2_b_matrix"):
        assert_array_equal(spt.load(WAYS[way](files), key=key).to_dense(), 2 * COUNTS)
        assert names_in(WAYS[way](files), key=key)[1] == {"name": CELLS}


def test_alevin_fry_may_list_each_gene_once_for_three_columns():
    files = PRODUCERS["alevin"][0] | {"quants_mat.mtx": mtx(np.tile(COUNTS.T, 3))}
    assert names_in(folder_of(files))[1]["name"] == [name + suffix for suffix in ("", "-U", "-A") for name in IDS]


def test_a_matrix_never_gets_the_lists_of_another():
    folder_of(TENX | sample("GSM1_") | {"pca.mtx": BY_GENE})
    os.remove("s/GSM1_features.tsv.gz")
    assert names_in("s/pca.mtx") == [None, None] and spt.info("s/pca.mtx")[0].dim_names is None
    with pytest.raises(spt.FormatError, match=r"no GSM1_features\.tsv or GSM1_genes\.tsv"):
        spt.read_labels("s/GSM1_matrix.mtx.gz")


@pytest.mark.parametrize("way", ["folder", "path", "tar.gz"])
def test_two_candidates_for_a_list_and_the_option_that_settles_it(way):
    files = PRODUCERS["shared"][0] | {"GSE9_genes.tsv": lines_of("abcd", "ABCD")}
    with pytest.raises(spt.FormatError, match=r"GSE9_features\.tsv\.gz and \S*GSE9_genes\.tsv differ; give `labels`"):
        spt.convert(WAYS[way](files), "t.h5ad")
    spt.convert(WAYS[way](files), "t.h5ad", labels=(Path(folder_of(files), "GSE9_genes.tsv"), None))
    assert [table["name"] for table in names_in("t.h5ad")] == [CELLS, list("ABCD")]


@pytest.mark.parametrize("way", ["folder", "path", "zip"])
def test_a_matrix_that_is_stored_the_other_way_round(way):
    source = WAYS[way](TENX | {"matrix.mtx.gz": BY_CELL})
    with pytest.raises(spt.FormatError, match=r"has 4 names, but the matrix has 3 rows.*`dim_names` to cells,features"):
        spt.convert(source, "t.h5ad")
    spt.convert(source, "t.h5ad", dim_names=("cells", "features"))
    assert_array_equal(spt.load("t.h5ad").to_dense(), COUNTS.T)
    assert [table["name"] for table in names_in("t.h5ad")] == [CELLS, SYMBOLS]


def test_given_lists_describe_the_source():
    folder_of({"m.mtx": BY_GENE, "rows.txt": lines_of(IDS), "columns.txt": BARCODES, "f.tsv": FEATURES})
    spt.convert("s/m.mtx", "t.spt", labels=("s/rows.txt", "s/columns.txt"), select=(["E4", "E1"],), axes=(1, 0))
    assert names_in("t.spt") == [{"name": CELLS}, {"name": ["E4", "E1"]}]
    with pytest.raises(spt.FormatError, match="`dim_names`"):
        spt.convert("s/m.mtx", "t.h5ad", labels=("s/rows.txt", "s/columns.txt"))
    spt.convert("s/m.mtx", "t.h5ad", labels=("s/f.tsv", "s/columns.txt"))
    assert [table["name"] for table in names_in("t.h5ad")] == [CELLS, SYMBOLS]
    with pytest.raises(spt.FormatError, match="list of the rows first"):
        spt.convert("s/m.mtx", "u.spt", labels=("s/columns.txt", "s/rows.txt"))
    with pytest.raises(spt.LayoutError, match="1 lists, but the rank is 2"):
        spt.convert("s/m.mtx", "u.spt", labels=["s/rows.txt"])


def test_a_matrix_beside_its_lists_is_converted_onto_itself():
    path = WAYS["path"](TENX)
    with pytest.warns(spt.DataWarning, match="the labels"):
        spt.convert(path, path, axes=(1, 0))
    assert (spt.load("s").shape, [table["name"] for table in names_in("s")]) == ((3, 4), [CELLS, SYMBOLS])


def test_further_fields_are_never_lost_in_silence():
    folder = folder_of(PRODUCERS["junctions"][0])
    with pytest.warns(spt.DataWarning, match="further fields of features.tsv"):
        spt.convert(folder, "t.spt")
    with pytest.raises(spt.FormatError):
        spt.convert(folder, folder, overwrite=True)
    with pytest.raises(FileExistsError):
        spt.convert("t.spt", folder)


def names_of_samples(place, **reading):
    with Work() as work:
        return [name for name, _place in samples_in(place, work, reading)]


@pytest.mark.parametrize("way", ["folder", "tar", "tar.gz", "zip"])
def test_the_samples_of_a_series(way):
    spt.convert(folder_of(TENX, "one"), "one.h5")
    others = {"GSM3_c_filtered_feature_bc_matrix.h5": Path("one.h5").read_bytes(), "all.h5": b"an earlier result"}
    source = WAYS[way](sample("GSM2_b_") | sample("GSM1_a.") | others)
    with pytest.warns(spt.DataWarning, match=r"the join leaves behind \S*all\.h5$"):
        assert (names := names_of_samples(source)) == ["GSM1_a", "GSM2_b", "GSM3_c"]
    assert names_of_samples(source, key="*.mtx.gz") == ["GSM1_a", "GSM2_b"]
    assert main(["concat", source, "-o", "t.spt"]) == 0
    assert_array_equal(spt.load("t.spt").to_dense(), np.hstack([COUNTS] * 3))
    assert names_in("t.spt")[1]["sample"] == [name for name in names for _cell in CELLS]


@pytest.mark.parametrize(
    "files",
    [
        sample("GSM1_raw_") | sample("GSM1_filtered_"),
        sample("raw_feature_bc_matrix/") | sample("filtered_feature_bc_matrix/"),
        PRODUCERS["velocyto"][0] | {"spliced.mtx": BY_GENE},
    ],
)
def test_the_matrices_of_one_sample_are_not_taken_for_samples(files):
    with pytest.raises(spt.FormatError, match=r"both of the sample .*; set `key` to a pattern"):
        names_of_samples(folder_of(files))


@pytest.mark.parametrize(
    "path",
    [
        "liver/outs/filtered_gene_bc_matrices/hg19",
        "liver/outs/filtered_feature_bc_matrix.h5",
        "liver/Solo.out/Gene/raw/matrix.mtx",
        "liver/counts_unfiltered/cells_x_genes.mtx",
        "raw/liver_matrix.mtx.gz",
        "liver_filtered_feature_bc_matrix.tar.gz",
        "liver.h5ad",
        "liver",
    ],
)
def test_a_sample_is_named_by_its_path(path):
    folder_of({path if "." in Path(path).name else f"{path}/notes": b""}, ".")
    assert names_of_samples(path) == ["liver"]


def test_a_zip_is_read_as_a_tar_is():
    path = packed({"readme.html": "<p>", "net.mtx": BY_GENE, "__MACOSX/._net.mtx": "\0"}, "net.zip", "")
    assert_array_equal(spt.load(path).to_dense(), COUNTS)
    data = bytearray(Path(path).read_bytes())
    data[data.rindex(b"PK\1\2", 0, data.rindex(b"PK\1\2")) + 16] ^= 1  # the matrix's checksum
    with pytest.raises(spt.FormatError, match=r"net\.mtx is damaged.*checksum"):
        spt.load(io.BytesIO(data))


def test_a_zip_of_arrays_stays_an_npz():
    np.save(file := io.BytesIO(), COUNTS)
    path = packed({"notes.txt": "", "x.npy": file.getvalue()}, "a.zip", "")
    for source in (path, Pipe(Path(path).read_bytes())):
        assert [(facts.key, facts.format) for facts in spt.info(source)] == [("x", "npz")]


def test_lists_that_follow_a_member_that_was_streamed_are_not_ignored():
    files = {"E.mtx": BY_GENE, "E.mtx_rows": lines_of(IDS), "E.mtx_cols": BARCODES}
    with pytest.raises(spt.FormatError, match="unpack the archive"):
        spt.convert(packed(files, "E.tar.gz", "E/"), "t.h5ad")
    assert not Path("t.h5ad").exists()
    shutil.unpack_archive("E.tar.gz", filter="data")
    assert names_in("E")[1] == {"name": CELLS}


def test_the_command_takes_lists(capsys):
    folder_of({"m.mtx": BY_GENE, "rows.txt": lines_of(IDS), "columns.txt": BARCODES})
    flags = ["--labels", "s/rows.txt,s/columns.txt", "--dim-names", "features,cells"]
    assert main(["convert", "s/m.mtx", "t.h5ad", *flags]) == 0
    assert [table["name"] for table in names_in("t.h5ad")] == [CELLS, IDS]
    assert main(["convert", "s/m.mtx", "t.spt", "--labels", ",s/columns.txt"]) == 0
    assert names_in("t.spt") == [None, {"name": CELLS}]
    assert main(["convert", "s/m.mtx", "u.spt", "--labels", "s/columns.txt,"]) != 0
    assert "--labels takes the list of the rows first" in capsys.readouterr().err
