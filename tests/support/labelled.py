"""A small matrix of genes by cells with awkward names, and files of it that sptstore had no part in."""

import gzip
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import sptstore as spt

COUNTS = np.array([[0, 5, 0], [2, 0, 0], [0, 0, 7], [1, 0, 3]])
GENES = {
    "name": ["007", '"quoted" é', "007", " 1e3 "],
    "gene_ids": ["G1", "G2", "G3", "G4"],
    "feature_types": ["Gene Expression"] * 3 + ["Antibody Capture"],
}
CELLS = {"name": ["AAAC-1", "NA", "細胞"]}


def names_in(source, **options):
    tables = spt.read_labels(source, **options)
    return [table and {title: names.tolist() for title, names in table.items()} for table in tables]


def picked(table, indices):
    return {title: [names[index] for index in indices] for title, names in table.items()}


def lines_of(*columns):
    return "".join("\t".join(fields) + "\n" for fields in zip(*columns, strict=True))


def cell_ranger_folder(path, counts=COUNTS, genes=GENES, cells=CELLS, *, version=3, prefix=""):
    (path := Path(path)).mkdir(exist_ok=True)
    opener, suffix = (gzip.open, ".gz") if version == 3 else (open, "")
    fields = [genes["gene_ids"], genes["name"], genes["feature_types"]][:version]
    lists = {"features" if version == 3 else "genes": lines_of(*fields), "barcodes": lines_of(cells["name"])}
    with opener(path / f"{prefix}matrix.mtx{suffix}", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.csc_array(counts).tocoo(), symmetry="general")
    for name, text in lists.items():
        with opener(path / f"{prefix}{name}.tsv{suffix}", "wb") as file:
            file.write(text.encode())
    return path


def contents_of(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
