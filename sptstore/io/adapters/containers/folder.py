"""A folder as a container."""

import os
from collections.abc import Callable
from contextlib import suppress

from sptstore._core.io.formats import CANDIDATE_MEMBER, member_rank
from sptstore.io.adapters.container import Container
from sptstore.io.adapters.folders import SLAB_NAME
from sptstore.io.adapters.tenx.folder import files_in
from sptstore.io.adapters.zarr.marks import is_store

DEPTH = 2  # of the folders that are searched, as for Cell Ranger 2's outs/filtered_gene_bc_matrices/hg19


def members_of(folder: str, depth: int) -> dict[str, str]:
    """The paths of a folder's files and stores by name, and of those below it. The search ends at a .mtx file."""
    # A slab is only a part of a tensor.
    members = {name: path for name, path in files_in(folder).items() if not SLAB_NAME.fullmatch(name)}
    if depth == 0 or any(".mtx" in name and member_rank(name) >= CANDIDATE_MEMBER for name in members):
        return members
    for name in sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != "."):
        path = os.path.join(folder, name)
        if member_rank(name) and is_store(path):
            members[name] = path
            continue
        with suppress(PermissionError):
            below = members_of(path, depth - 1)
            members |= {f"{name}/{inner}": path for inner, path in below.items()}
    return members


class Folder(Container):
    is_archive = False

    def __init__(self, path: str) -> None:
        self.name, self.paths = path, members_of(path, DEPTH)

    def names(self) -> list[str]:
        return list(self.paths)

    def find(self, name: str) -> str | None:
        return self.paths.get(name)

    def open(self, name: str, _at_end: Callable[[], object] | None = None) -> str:
        return self.paths[name]
