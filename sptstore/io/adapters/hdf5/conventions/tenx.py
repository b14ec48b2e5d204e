"""10x Genomics Cell Ranger, versions 2 and 3, and CellBender: CSC, features by barcodes. No attribute names them."""

from contextlib import suppress

import h5py

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.conventions.anndata import MOST_ANNOTATIONS, paths_of
from sptstore.io.adapters.hdf5.conventions.convention import Convention, has_arrays
from sptstore.io.adapters.hdf5.conventions.names import Columns, columns_of, first_names, names_of
from sptstore.io.adapters.hdf5.nodes import Node, find, has_member, members, names_in
from sptstore.io.facts import FEATURES_BY_CELLS, DimNames

TAG_KEYS = "_all_tag_keys"  # lists the features' further columns


class TenX(Convention):
    square_layout = "csc"

    def main_matrix(self, root: Node) -> Node | None:
        """Return the file's only matrix. Version 2 has one for each genome, and none of those is the main one."""
        matrices = [node for node in members(root).values() if self.holds(node)]
        return matrices[0] if len(matrices) == 1 else None

    def holds(self, matrix: Node) -> bool:
        has_labels = has_arrays(matrix) and any(has_member(matrix, name) for name in ("barcodes", "features", "genes"))
        return has_labels and has_member(matrix, "shape")

    def dim_names(self, matrix: Node) -> DimNames:
        return FEATURES_BY_CELLS

    def labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        identifiers = first_names(matrix, "features/id", "genes")
        features = columns_of(
            first_names(matrix, "features/name", "gene_names", "features") or identifiers,
            {"gene_ids": identifiers, "feature_types": first_names(matrix, "features/feature_type")},
        )
        return features, columns_of(first_names(matrix, "barcodes"))

    def annotated_labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        """As scanpy does, add the features' further columns, such as `genome`, or an antibody's `sequence`."""
        features, barcodes = self.labels(matrix)
        if features is None or not isinstance(group := find(matrix, "features"), h5py.Group):
            return features, barcodes
        taken, length = paths_of([features]), features["name"].length
        for title in [title for title in names_in(group) if title not in (TAG_KEYS, *features)][:MOST_ANNOTATIONS]:
            with suppress(FormatError):  # What is no such column is left behind, with a warning.
                if (names := names_of(find(group, title))) and names.length == length and taken.isdisjoint(names.paths):
                    features[title] = names
        return features, barcodes

    def repetitions(self, matrix: Node) -> list[Node | None]:
        return [find(matrix, f"features/{TAG_KEYS}")]
