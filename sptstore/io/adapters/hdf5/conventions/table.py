"""The known conventions, and the choice among them."""

from contextlib import suppress

import h5py

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.conventions.anndata import AnnData
from sptstore.io.adapters.hdf5.conventions.artifactdb import ArtifactDb
from sptstore.io.adapters.hdf5.conventions.binsparse import Binsparse
from sptstore.io.adapters.hdf5.conventions.biom import Biom
from sptstore.io.adapters.hdf5.conventions.convention import Convention
from sptstore.io.adapters.hdf5.conventions.loom import Loom
from sptstore.io.adapters.hdf5.conventions.names import Columns, check_lengths
from sptstore.io.adapters.hdf5.conventions.seurat import Seurat
from sptstore.io.adapters.hdf5.conventions.suitesparse import SuiteSparse
from sptstore.io.adapters.hdf5.conventions.tenx import TenX
from sptstore.io.adapters.hdf5.nodes import Node, key_of

CONVENTIONS = (Binsparse(), AnnData(), Biom(), Seurat(), Loom(), TenX(), ArtifactDb(), SuiteSparse())


def convention_of(matrix: Node) -> Convention:
    return next((convention for convention in CONVENTIONS if convention.holds(matrix)), Convention())


def main_matrix(root: Node) -> Node | None:
    if isinstance(root, h5py.Group):
        for convention in CONVENTIONS:
            with suppress(FormatError):  # A link that is not followed may only share a name with the convention's.
                if (matrix := convention.main_matrix(root)) is not None and convention.holds(matrix):
                    return matrix
    return None


def labels_of(matrix: Node, shape: tuple[int, ...], with_annotations: bool) -> tuple[Columns | None, ...]:
    """Return the columns of each dimension."""
    convention = convention_of(matrix)
    found = convention.annotated_labels(matrix) if with_annotations else convention.labels(matrix)
    return check_lengths(found, shape, key_of(matrix))
