"""The values that a literal can hold and a tensor cannot: strings, wide integers and complex integers."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import LayoutError, Message


def objects(items: list[Any]) -> NDArray[Any]:
    array = np.array(items, dtype=object)
    array.flags.writeable = False
    return array


def wide_integers(stored: bytes, size: int, signed: bool) -> NDArray[Any]:
    starts = range(0, len(stored), size)
    return objects([int.from_bytes(stored[start : start + size], "little", signed=signed) for start in starts])


def string_text(item: Any) -> str:
    if not isinstance(item, str | bytes):
        raise LayoutError(Message("this `element_type` holds strings, not {kind}", kind=type(item).__name__))
    data = item.encode("utf-8", "surrogateescape") if isinstance(item, str) else item
    return '"\\' + data.hex("\\") + '"' if data else '""'


def integer_text(item: Any, width: int, signed: bool) -> str:
    try:
        number = operator.index(item)
    except TypeError:
        raise LayoutError(Message("this `element_type` holds integers, not {kind}", kind=type(item).__name__)) from None
    lowest = -(1 << width - 1) if signed else 0
    if not lowest <= number < lowest + (1 << width):
        raise LayoutError(
            Message("a value of {bits} bits is out of range for the `element_type`", bits=number.bit_length())
        )
    return hex(number)


def integer_texts(items: NDArray[Any], width: int, signed: bool, is_complex: bool) -> list[str]:
    texts = [integer_text(item, width, signed) for item in items.ravel()]
    return [f"({real},{imag})" for real, imag in zip(texts[::2], texts[1::2], strict=True)] if is_complex else texts
