"""Loading a file into the layout that was asked for."""

from sptstore._core.layout import duplicates_policy, resolve_layout
from sptstore._core.shapes import as_permutation
from sptstore._core.tensor import Tensor, repack
from sptstore.io.formats.mlir import Constant
from sptstore.io.options import Packing, Reading, Running
from sptstore.io.table import OpenFile


def check_packing(ndim: int, reading: Reading, packing: Packing) -> None:
    """A mistake in the options should not wait for the whole file."""
    duplicates_policy(packing.duplicates)
    resolve_layout("coo" if packing.layout is None else packing.layout, ndim, packing.index_width)
    if reading.axes is not None:
        as_permutation(reading.axes, ndim)


def load_packed(file: OpenFile, name: str | None, reading: Reading, packing: Packing, running: Running) -> Tensor:
    check_packing(file.ndim, reading, packing)
    layout = "coo" if packing.layout is None and packing.duplicates is not None else packing.layout
    # A literal has its own rule for duplicates, which `load` applies: too early for another layout or rule.
    policy = packing.duplicates or (file.duplicates if isinstance(file, Constant) else None)
    tensor = (
        file.load_unmerged(packing.duplicates) if isinstance(file, Constant) and layout is not None else file.load()
    )
    if layout is None and reading.axes is None and packing.index_width is None:
        return tensor
    if layout is None:
        layout = tensor.layout.name or tensor.layout
    if reading.axes is not None:
        tensor = tensor.transpose(reading.axes)
    return repack(tensor, layout, packing.index_width, policy, running.call(name))
