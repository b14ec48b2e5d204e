"""Finding the cells in which two tensors differ."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import LayoutError, Message, OptionError
from sptstore._core.exchange import as_tensor
from sptstore._core.operations import find_differences


def differences(
    a: Any, b: Any, *, rtol: float = 0.0, atol: float = 0.0, limit: int = 10, threads: int | None = None
) -> tuple[int, NDArray[np.int64]]:
    """Compare the value at every coordinate, whatever the layouts and value types.

    Parameters
    ----------
    a, b : Tensor
        Or anything that `as_tensor` takes.
    rtol, atol : float, default 0
        Values agree when |a - b| <= atol + rtol * |b|. NaN agrees with NaN.
    limit : int, default 10
        The most cells to list.
    threads : int, optional
        By default, the CPUs that the process may use.

    Returns
    -------
    count : int
        The number of cells that differ.
    coords : numpy.ndarray
        The lowest of them, with a row for each dimension.

    Raises
    ------
    LayoutError
        If the shapes differ.

    Examples
    --------
    >>> spt.differences([1.0, 2.0, 3.0], [1.0, 2.001, 4.0], rtol=0.01)
    (1, array([[2]]))
    """
    for name, given in (("rtol", rtol), ("atol", atol), ("limit", operator.index(limit))):
        if not 0 <= given < math.inf:
            raise OptionError(Message("`{name}` must be finite and at least 0, not {given}", name=name, given=given))
    a, b = as_tensor(a), as_tensor(b)
    if a.shape != b.shape:
        raise LayoutError(f"the shapes differ: {a.shape} and {b.shape}")
    count, cells = find_differences(a, b, rtol, atol, min(limit, 2**63 - 1), Call(threads))
    return count, np.array(cells, np.int64).reshape(len(cells), a.ndim).T
