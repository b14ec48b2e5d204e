"""Choosing a tensor by its key, and tensors that are read whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError, Message, at_path, message_of
from sptstore._core.tensor import Tensor
from sptstore.io.facts import TensorInfo
from sptstore.io.leftovers import listed
from sptstore.io.open_file import PythonFile
from sptstore.io.options import Reading
from sptstore.io.work import Work

KEYS_SHOWN = 30


def key_error(problem: Message, keys: Sequence[str]) -> FormatError:
    return FormatError(Message("{problem}; set `key` to one of {keys}", problem=problem, keys=listed(keys, KEYS_SHOWN)))


def chosen_keys(keys: Sequence[str], reading: Reading) -> Sequence[str]:
    """The keys of the tensors that the options ask for."""
    key = reading.get("key")
    if reading.get("every_key") or (key is None and len(keys) == 1):
        return keys
    if not keys:
        raise FormatError("the file holds no tensor")
    if key is None:
        raise key_error(Message("the file holds {count} tensors", count=len(keys)), keys)
    if (bare := key.strip("/") or "/") not in keys:
        raise key_error(Message("there is no tensor at {key}", key=key), keys)
    return [bare]


def csr_or_csc(name: str, shape: Sequence[int], pointers: int, if_square: str | None) -> str:
    """The layout of data, indices and indptr that are saved without one, from the length of indptr.

    The length cannot tell for a square matrix. `if_square` is then the producer's convention, or the user's option.
    """
    if len(shape) != 2 or shape[0] != shape[1]:
        return "csr" if tuple(shape[:1]) == (pointers - 1,) else "csc"
    if if_square is None:
        problem = "{name} is square, and the file does not say whether it is CSR or CSC; set `stored_as` to csr or csc"
        raise FormatError(Message(problem, name=name))
    return if_square


class Member(PythonFile):
    """A tensor that is read whole. `read` gives it in any value type that holds it.

    `keys` are those of all the file's tensors, and `others` names whatever else the file holds.
    """

    def __init__(
        self,
        name: str | None,
        facts: TensorInfo,
        reading: Reading,
        read: Callable[[Call], Tensor],
        keys: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        self.name, self.read_whole, self.keys, self.others = name, read, keys, others
        self.info = facts if reading.get("dtype") is None else replace(facts, dtype=reading.get("dtype"))
        self.triangle = reading.get("triangle")
        if self.triangle:
            self.info = replace(self.info, number_of_entries=None)

    def left_behind(self) -> list[str]:
        return [*(key for key in self.keys if key != (self.info.key or self.root_key)), *self.others]

    def load(self, work: Work) -> Tensor:
        with at_path(self.name):
            try:
                return self.read_whole(work.call)
            except LayoutError as error:
                what = self.info.key or "the tensor"
                raise FormatError(Message("{what} is not valid: {cause}", what=what, cause=message_of(error))) from None
