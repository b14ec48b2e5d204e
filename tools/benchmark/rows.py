"""The rows of the benchmark."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import sptstore
from tools.benchmark import (
    atlas,
    c_interface,
    downloads,
    facts,
    foreign,
    h5ad,
    matrices,
    operations,
    preparing,
    single_cell,
    small_files,
    spt,
    streams,
)
from tools.benchmark.data import CELLS, ORDER_8, SEVEN_DIGITS, SQUARE, WIDE, Data
from tools.benchmark.hdf5 import convert_under_limit, read_hdf5, write_hdf5
from tools.benchmark.layouts import coo_to_csf, coo_to_csr, csr_to_csc, sort_any_order, sort_order_3, sort_order_5
from tools.benchmark.measure import Workload
from tools.benchmark.mlir import load_resource, load_small_weight
from tools.benchmark.startup import convert_many, start_import, start_info
from tools.benchmark.tables import read_grid, read_ratings, read_timed_edges
from tools.benchmark.text import (
    mtx_to_csr,
    parse_and_print_literal,
    read_mtx,
    read_respelled_mtx,
    read_savetxt,
    read_small_mtx,
    read_symmetric_mtx,
    read_tns,
    read_untidy_mtx,
    write_array_mtx,
    write_mtx,
    write_tns,
)


class Row(NamedTuple):
    name: str
    peer: str
    target: float | None
    prepare: Callable[[Data], Workload]


TEXT = [
    Row("Read .mtx, 17 digits", "SciPy", 4, partial(read_mtx, shape=SQUARE, kind="exponents")),
    Row("Read .mtx, 3 decimals", "SciPy", 5.5, partial(read_mtx, shape=SQUARE, kind="3 decimals", by_column=True)),
    Row("Read .mtx, 3 decimals, CRLF", "SciPy", 5, partial(read_respelled_mtx, kind="3 decimals", row="%d %d %s\r\n")),
    Row("Read .mtx, pattern", "SciPy", 4.5, partial(read_mtx, shape=SQUARE, kind="pattern")),
    Row("Read .mtx, counts", "SciPy", 5.5, partial(read_mtx, shape=CELLS, kind="counts", by_column=True)),
    Row(
        "Read .mtx.gz, counts",
        "SciPy",
        3.3,
        partial(read_mtx, shape=CELLS, kind="counts", suffix=".gz", by_column=True),
    ),
    Row("Read .mtx, float32", "SciPy", 3, partial(read_mtx, shape=SQUARE, kind="float32")),
    Row("Read .mtx, 25 digits", "SciPy", 1.5, partial(read_respelled_mtx, kind="17 digits", row="%d %d %.24e\n")),
    Row("Read .mtx, blank lines", "SciPy", 1.5, partial(read_respelled_mtx, kind="3 decimals", row="%d %d %s\n\n")),
    Row(
        "Read .mtx, comment lines",
        "SciPy",
        1.5,
        partial(read_respelled_mtx, kind="3 decimals", row="%d %d %s\n%% next\n", peer_row="%d %d %s\n\n"),
    ),
    Row("Read .mtx, array", "SciPy", 3.5, matrices.read_array),
    Row("Read Rutherford-Boeing", "SciPy", 5, matrices.read_rutherford_boeing),
    Row(".mtx to CSR", "SciPy", 4, mtx_to_csr),
    Row("Pattern .mtx to CSR", "our plain read", 0.5, matrices.pattern_to_csr),
    *(
        Row(f"{name}, {triangle_of.__name__}", "SciPy", target, partial(prepare, triangle_of=triangle_of))
        for name, target, prepare in (
            ("Symmetric .mtx to CSR", 3.5, matrices.symmetric_to_csr),
            ("Write a symmetric .mtx", 4, matrices.write_symmetric),
        )
        for triangle_of in (matrices.stencil, matrices.scattered)
    ),
    Row("Write .mtx, 17 digits", "SciPy", 4.5, partial(write_mtx, kind="17 digits")),
    Row("Write .mtx, float32", "SciPy", 4, partial(write_mtx, kind="float32")),
    Row("Write .mtx, 3 decimals", "SciPy", 10, partial(write_mtx, kind="signed 3 decimals", shape=SEVEN_DIGITS)),
    Row("Write .mtx, array", "SciPy", 2, write_array_mtx),
    Row("Read .tns", "polars", 6.5, read_tns),
    Row("Read .tns, commas", "polars", 3, partial(read_tns, separator=",")),
    Row("Read .tns from np.savetxt", "polars", 3, read_savetxt),
    Row("Read a ratings table", "polars", 3, read_ratings),
    Row("A grid of counts to CSR", "polars", 5, read_grid),
    Row("Write .tns", "polars", 5.5, write_tns),
    Row("Read an edge list", "polars", 4, downloads.read_edges),
    Row("Write .mtx.zst", "our .mtx.gz", 1, foreign.write_zst),
    Row("Read our .mtx.gz", "one thread", 1.6, partial(foreign.read_our_compressed, suffix=".gz")),
    Row("Read our .mtx.zst", "one thread", 1.6, partial(foreign.read_our_compressed, suffix=".zst")),
]
SORTING = [
    Row("Sort order 3, AoS", "polars", 5, partial(sort_order_3, aos=True)),
    Row("Sort order 3, SoA", "polars", 5, partial(sort_order_3, aos=False)),
    Row("Sort order 5", "NumPy", 50, sort_order_5),
    Row("COO to CSR", "SciPy", 3.5, coo_to_csr),
    Row("CSR to CSC", "SciPy", 3, csr_to_csc),
    Row("COO to CSF", "polars", 3.5, coo_to_csf),
    Row("Permute rows and columns", "SciPy", 2, matrices.permute),
]
OPERATIONS = [
    Row("A range of rows", "SciPy", 1.5, partial(operations.select, axis=0, item_for=operations.middle_half)),
    Row("A range of columns", "SciPy", 1.5, partial(operations.select, axis=1, item_for=operations.middle_half)),
    Row("256 random rows", "SciPy", 1.5, partial(operations.select, axis=0, item_for=operations.minibatch)),
    Row("A mask of columns", "SciPy", 1.5, partial(operations.select, axis=1, item_for=operations.random_half)),
    Row("Concatenate rows", "SciPy", 1.5, partial(operations.concatenate, axis=0)),
    Row("Concatenate columns", "SciPy", 1.5, partial(operations.concatenate, axis=1)),
    Row("Cast to float64", "SciPy", 1.5, partial(operations.astype, dtype="float64")),
    Row("Cast to int32", "SciPy", 1.5, partial(operations.astype, dtype="int32")),
    Row("Compare equal matrices", "SciPy", 1.5, operations.equals),
    Row("CSR to BSR", "SciPy", 1.5, operations.csr_to_bsr),
    Row("BSR to CSR", "SciPy", 1.5, operations.bsr_to_csr),
    Row("List the entries", "SciPy", 1.5, operations.entries),
    Row("Count non-zeros in each row", "SciPy", 1.5, partial(operations.count_nonzero, axis=1)),
    Row("Count non-zeros in each column", "SciPy", 1.5, partial(operations.count_nonzero, axis=0)),
    Row(
        "Graph: a mask of rows",
        "SciPy",
        1,
        partial(operations.select, axis=0, item_for=operations.random_half, source=operations.graph),
    ),
    Row("Graph: a subgraph", "SciPy", 1, operations.subgraph),
    Row("Graph: concatenate columns", "SciPy", 1, partial(operations.concatenate, axis=1, source=operations.graph)),
    Row(
        "Graph: count non-zeros in each row",
        "SciPy",
        1,
        partial(operations.count_nonzero, axis=1, source=operations.graph),
    ),
    Row("Reshape, order 3", "NumPy", 2, preparing.reshape),
    Row("Unfold mode 1 to CSR", "SciPy", 2, preparing.unfold),
    Row("Compact, order 3", "NumPy", 2, partial(preparing.compact, shape=preparing.GAPPY)),
    Row("Compact, extents of 10^12", "NumPy", 2, partial(preparing.compact, shape=preparing.VAST)),
    Row("Filter COO by a mask", "NumPy", 2, preparing.filter_coo),
    Row("Filter CSR by a mask", "NumPy and SciPy", 2, preparing.filter_csr),
    Row("Other values, copied", "SciPy", 2, partial(preparing.with_values, copy=True)),
    Row("Other values, shared", "SciPy", 2, partial(preparing.with_values, copy=False)),
    Row("Look up cells of CSR", "SciPy", 2, preparing.look_up_csr),
    Row("Look up cells of COO, order 3", "NumPy", 2, preparing.look_up_coo),
    Row("Dense slice", "NumPy", 1, operations.dense_slice),
    Row("Dense concatenate, rows", "NumPy", 1, partial(operations.dense_concatenate, axis=0)),
    Row("Dense concatenate, columns", "NumPy", 1, partial(operations.dense_concatenate, axis=1)),
]
BINARY_FILES = [
    Row("Write HDF5, gzip", "h5py", 11, write_hdf5),
    Row("Read HDF5, gzip", "h5py", 2.2, partial(read_hdf5, compression="gzip")),
    Row("Read HDF5, plain", "binsparse", 1, partial(read_hdf5, compression=None)),
    Row("Load a compressed .npz", "SciPy", 2, downloads.load_npz),
    Row("Save a compressed .npz", "SciPy", 10, downloads.save_npz),
    Row("Load anndata's .h5ad, gzip", "anndata", 3, partial(h5ad.load_h5ad, compression="gzip")),
    Row("Load anndata's .h5ad, plain", "anndata", 1.2, partial(h5ad.load_h5ad, compression=None)),
    Row("Load anndata's .h5ad from a file object", "anndata", None, h5ad.load_from_memory),
    Row("256 random rows of an .h5ad, gzip", "anndata", 2.5, partial(h5ad.random_rows, compression="gzip")),
    Row("256 random rows of an .h5ad, plain", "anndata", 2, partial(h5ad.random_rows, compression=None)),
    Row("The same rows of an .h5ad ten times the size", "the small file", 0.8, h5ad.rows_of_a_larger_file),
    Row("A loop over 256 rows of an .h5ad, gzip", "anndata", 1, partial(h5ad.loop_over_rows, compression="gzip")),
    Row("A loop over 256 rows of an .h5ad, plain", "anndata", 1, partial(h5ad.loop_over_rows, compression=None)),
    *(
        Row(
            f"A {line} of a dense dataset, {packing or 'plain'}",
            "h5py",
            0.8,
            partial(h5ad.line_of_dense, axis=axis, compression=packing),
        )
        for axis, line in enumerate(("row", "column"))
        for packing in (None, "gzip")
    ),
    Row("Load .spt, beside a gzip .h5ad", "anndata", 15, partial(spt.load_counts, compression="gzip")),
    Row("Load .spt, beside a plain .h5ad", "anndata", 2, partial(spt.load_counts, compression=None)),
    Row("Save .spt, beside a gzip .h5ad", "anndata", 25, spt.save_counts),
    Row("256 random rows of an .spt", "anndata", 6, partial(spt.random_rows, open_theirs=spt.backed_h5ad)),
    Row("256 random rows of an .spt", "BPCells", None, partial(spt.random_rows, open_theirs=spt.write_bpcells)),
    *(
        Row(f"{verb} .spt, {name}", "our plain HDF5", target, partial(prepare, make=make))
        for name, make in {**spt.TENSORS, **spt.VALUED_TENSORS}.items()
        for verb, target, prepare in (("Load", 1, spt.load_beside_hdf5), ("Save", None, spt.save_beside_hdf5))
    ),
    Row("256 random rows of an .spt, by name", "anndata", 2, facts.rows_by_name),
    Row("Verify a symmetry and save one triangle", "SciPy", 2, facts.save_triangle),
    Row("Load one triangle as the whole matrix", "SciPy", 2, facts.load_triangle),
    Row("Load a .mat, plain", "SciPy", 0.9, foreign.load_mat),
    Row("Load a .mat, plain and dense", "SciPy", 0.9, partial(foreign.load_mat, is_dense=True)),
    Row("Load a .mat, compressed", "SciPy", 1.5, partial(foreign.load_mat, is_compressed=True)),
    Row("Load a .npy", "NumPy", 0.9, foreign.load_npy),
    Row("Save a plain .h5ad", "anndata", 1.2, foreign.save_h5ad),
    Row("Read the names of an .h5ad, a fifth of the entries", "anndata", 1.2, foreign.read_names),
    Row("Write the names of an .h5ad, a fifth of the entries", "anndata", 1.2, foreign.write_names),
]
SINGLE_CELL = [
    Row("A 10x folder to .h5ad, with names", "scanpy", 4, single_cell.folder_to_h5ad),
    Row("A 10x .tar.gz to .h5ad, with names", "scanpy", 2, partial(single_cell.archive_to_h5ad, kind="gztar")),
    Row("A 10x .zip to .h5ad, with names", "scanpy", 2, partial(single_cell.archive_to_h5ad, kind="zip")),
    Row("A raw 10x folder to .h5ad, under a memory limit", "scanpy", 1, single_cell.raw_folder_under_limit),
    Row("Merge 20 samples of the same genes, under a limit", "concat_on_disk", 2, partial(atlas.merge, join="inner")),
    Row("Merge 20 samples, outer join, under a limit", "concat_on_disk", 2, partial(atlas.merge, join="outer")),
    Row("Merge twelve 10x folders of 300 cells", "scanpy", 1, partial(atlas.merge_small, suffix="/")),
    Row("Merge twelve .h5ad files of 300 cells", "scanpy", 1, partial(atlas.merge_small, suffix=".h5ad")),
    *(
        Row(f"{what} a Zarr store, version {version}", "anndata", target, partial(prepare, version=version))
        for what, target, prepare in (("Load", 1, atlas.load_zarr), ("256 random rows of", 2, atlas.rows_of_zarr))
        for version in (2, 3)
    ),
]
MLIR = [
    Row("Parse and print sparse<>, a tenth of the entries", "mlir-opt", 23, parse_and_print_literal),
    Row("Load a dense_resource, ten bytes an entry", "mlir-opt", 5, load_resource),
    Row("Load a hundredth of that from beside it", "mlir-opt", 5, load_small_weight),
]
STREAMS = [
    Row("Convert under a memory limit, five times the entries", "in memory", 1 / 3, convert_under_limit),
    Row("Stream: check an .spt", "in memory", 1, streams.check),
    Row("Stream: iter_entries of an .spt", "in memory", 1, streams.iter_entries),
    Row("Stream: count non-zeros in each row", "in memory", 1.2, partial(streams.count_nonzero, axis=1)),
    Row("Stream: count non-zeros in each column", "in memory", 1.2, partial(streams.count_nonzero, axis=0)),
    Row("Stream: ten columns of a CSR .spt", "in memory", 1.2, streams.ten_columns),
    Row("Stream: .h5ad to .spt", "in memory", 1, streams.h5ad_to_spt),
    Row("Stream: join four .spt files", "in memory", 1.2, streams.join_spt),
    Row("Stream: join four .h5ad files", "concat_on_disk", 2, streams.join_h5ad),
    Row("Stream: shuffle the rows of an .spt, under a limit", "in memory", 0.4, streams.shuffle_rows),
    Row("Stream: .h5ad from CSR to CSC, under a limit", "anndata in memory", 1, streams.h5ad_to_csc),
    Row("Stream: .tns to CSF, three times the entries, under a limit", "in memory", 0.75, streams.tns_to_csf),
]
C_INTERFACE = [
    Row("C: load .mtx as CSR", "SciPy", 4, c_interface.load),
    Row("C: load .mtx.gz as CSR", "SciPy", 2, partial(c_interface.load, suffix=".gz")),
    Row("C: load SuiteSparse's .tar.gz as CSR", "SciPy", 2, c_interface.load_suitesparse),
    Row("C: load 100 entries as CSR", "SciPy", 2, c_interface.load_small),
    Row("C: build CSR an entry at a time", "Eigen", 2, c_interface.build),
    Row("C: write .mtx in batches, under a limit", "SciPy", 2, partial(c_interface.write, suffix=".mtx")),
    Row("C: write CSR .spt in batches, under a limit", "in memory", 1 / 3, partial(c_interface.write, suffix=".spt")),
    *(
        Row(f"C: {name}, 10x the entries", "10x our own", 1 / 1.5, partial(c_interface.tenfold, prepare=work))
        for name, work in c_interface.GROWING.items()
    ),
]
SMALL_FILES = [
    Row("Read .mtx, 100 entries", "SciPy", 1, read_small_mtx),
    Row("100 entries: info of an .mtx", "our load", 1, partial(small_files.inspect, call=sptstore.info)),
    Row("100 entries: check of an .mtx", "our load", 0.7, partial(small_files.inspect, call=sptstore.check)),
    Row("100 entries: save HDF5", "h5py", 0.5, partial(small_files.save, suffix=".h5")),
    Row("100 entries: load HDF5", "h5py", 0.7, partial(small_files.load, suffix=".h5")),
    Row("100 entries: save .npz", "SciPy", 1, partial(small_files.save, suffix=".npz")),
    Row("100 entries: load .npz", "SciPy", 1, partial(small_files.load, suffix=".npz")),
    Row("100 entries: as_tensor", "SciPy's copy", 0.8, small_files.as_tensor),
    Row("100 entries: to_scipy", "SciPy's copy", 0.8, small_files.to_scipy),
    Row("100 entries: pickle and back", "SciPy", 0.8, small_files.pickle_and_back),
    Row("Start and import sptstore", "import numpy", None, start_import),
    Row("Convert 300 small files in one command", "SciPy", None, convert_many),
    Row("Start sptstore info", "import numpy", 0.8, start_info),
]
SECTIONS = {
    "Text": TEXT,
    "Sorting and layouts": SORTING,
    "Operations": OPERATIONS,
    "Binary files": BINARY_FILES,
    "Single-cell files": SINGLE_CELL,
    "MLIR": MLIR,
    "Streams": STREAMS,
    "C": C_INTERFACE,
    "Small files and start-up": SMALL_FILES,
}
# The chart is about other programs, so it leaves out the rows that have one of these as their peer.
OWN_PEERS = ("our ", "10x our own", "in memory", "one thread", "the small file", "clean file")
# Half the target of the nearest row above, or within 1.5x of the clean file.
UNTUNED_ROWS = [
    Row("Read .mtx, symmetric", "SciPy", 1.25, read_symmetric_mtx),
    Row("Read .mtx, complex", "SciPy", 1.25, partial(read_mtx, shape=SQUARE, kind="complex")),
    Row("Read .mtx, int64 coordinates", "SciPy", 1.75, partial(read_mtx, shape=WIDE, kind="3 decimals")),
    Row("Read .mtx, tabs", "clean file", 1 / 1.5, partial(read_untidy_mtx, row="{}\t{}\t{}\n")),
    Row("Read .mtx, aligned", "clean file", 1 / 1.5, partial(read_untidy_mtx, row="{:>9} {:>9} {:>12}\n")),
    Row("Read a table with text", "polars", 2, partial(read_ratings, has_titles=True)),
    Row("Read a table, decimal commas", "polars", 2, partial(read_ratings, separator=";", decimal_comma=True)),
    Row("Read edges with times", "polars", 2, read_timed_edges),
    Row("Write .mtx, complex", "SciPy", 1.5, partial(write_mtx, kind="complex")),
    Row("Sort int64 coordinates", "polars", 2.5, partial(sort_any_order, shape=WIDE)),
    *(Row(f"Read .tns, order {n}", "polars", 2, partial(read_tns, shape=ORDER_8[:n])) for n in (1, 2, 4, 8)),
    *(Row(f"Sort order {n}", "polars", 2.5, partial(sort_any_order, shape=ORDER_8[:n])) for n in (1, 2, 4, 8)),
]
