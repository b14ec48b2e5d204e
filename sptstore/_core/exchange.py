"""Tensors from the arrays of other libraries."""

from typing import Any

from sptstore._core.call import Call
from sptstore._core.choices import Duplicates, IndexWidth
from sptstore._core.imports import Storage, imported
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor, from_storage


def as_tensor(
    obj: Any,
    *,
    layout: Layout | str | None = None,
    index_width: IndexWidth | None = None,
    duplicates: Duplicates | None = None,
    threads: int | None = None,
) -> Tensor:
    """Make a Tensor from an array of another library.

    Parameters
    ----------
    obj : Tensor, array_like, a scipy.sparse or pydata/sparse array, or a torch tensor
        An array is copied. A torch tensor is on the CPU, and is strided, COO, CSR, CSC, BSR or BSC.
    layout : Layout or str, optional
        By default the source's own, whose level types say so if its indices are unsorted or repeated. With
        `duplicates`, the default is "coo".
    index_width : {32, 64}, optional
        The bits of each position and coordinate, in place of the layout's.
    duplicates : {"sum", "first", "last", "error"}, optional
        How entries of one cell merge, where the layout is unique. The default is "sum".
    threads : int, optional
        By default, the CPUs that the process may use.

    Returns
    -------
    Tensor

    Raises
    ------
    LayoutError
        If the source's arrays are not valid, or its type or fill value is not one that a tensor can have.
    TypeError
        If `obj` is not an array.

    Examples
    --------
    >>> import scipy.sparse
    >>> spt.as_tensor(scipy.sparse.eye_array(3, format="csc"))
    <Tensor shape=(3, 3) dtype=float64 layout=csc entries=3>
    """
    call = Call(threads)
    if layout is None and duplicates is not None:
        layout = "coo"
    obj = imported(obj)
    if isinstance(obj, Tensor):
        tensor = obj
    elif isinstance(obj, Storage):
        tensor = from_storage(obj, True, call)
    elif isinstance(obj, list | tuple | int | float | complex) or hasattr(obj, "__array__"):
        layout = "dense" if layout is None else layout
        return Tensor.from_dense(obj, layout=layout, index_width=index_width, duplicates=duplicates, threads=threads)
    else:
        raise TypeError(
            f"expected a Tensor or a NumPy, scipy.sparse, pydata/sparse or torch array, not {type(obj).__name__}"
        )
    if layout is None and index_width is None:
        return tensor
    layout = tensor.layout if layout is None else layout
    return tensor.to_layout(layout, index_width=index_width, duplicates=duplicates, threads=threads)
