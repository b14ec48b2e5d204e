"""The adapter for MATLAB files before version 7.3."""

import math
import re
import struct
from functools import partial
from typing import Any

from isal import igzip_lib

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError, Message, at_path, message_of
from sptstore._core.layout import Layout
from sptstore._core.shapes import as_shape
from sptstore._core.tensor import Tensor
from sptstore.io.adapter import Adapter
from sptstore.io.adapters.content import Content
from sptstore.io.adapters.mat import version4, version5
from sptstore.io.adapters.mat.names import SUITESPARSE_MATRIX
from sptstore.io.adapters.mat.variables import Variable
from sptstore.io.adapters.members import Member, chosen_keys
from sptstore.io.damage import reporting_damage
from sptstore.io.facts import TensorInfo
from sptstore.io.options import Reading
from sptstore.io.streams import Source
from sptstore.io.work import Work

VERSION_5 = (b"\0\1IM", b"\1\0MI")  # at the end of the header, in either byte order
DAMAGE: tuple[Any, ...] = (ValueError, EOFError, struct.error, igzip_lib.IsalError)


def read(key: str, variable: Variable, reading: Reading, call: Call) -> Tensor:
    """Read a variable in its class's type, unless `dtype` is given. SciPy stores int64 under the class double."""
    with reporting_damage("the MATLAB file", DAMAGE):
        tensor = variable.read(call)
    if reading.get("dtype") is not None or tensor.dtype == variable.dtype:
        return tensor
    call.require_memory(tensor.nbytes + tensor.values.size * variable.dtype.itemsize, "casting the variable")
    try:
        return tensor.astype(variable.dtype, threads=call.threads)
    except LayoutError as error:
        problem = "the class of {key} cannot hold its numbers: {cause}; set `dtype` to {stored}"
        raise FormatError(Message(problem, key=key, cause=message_of(error), stored=tensor.dtype.name)) from None


def facts_of(key: str, variable: Variable) -> TensorInfo:
    shape = as_shape(variable.shape)
    count = math.prod(shape) if variable.layout == "dense" else None
    return TensorInfo(key, "mat", shape, variable.dtype, count, Layout.parse(variable.layout, len(shape)), None)


def is_version_5(head: bytes) -> bool:
    """Tell version 5, which 6 and 7 extend, from version 4. Any other file is refused."""
    if head[124:128] in VERSION_5 and 0 not in head[:4]:
        return True
    if version4.header_in(head):
        return False
    if head.startswith(b"MATLAB 7.3"):
        raise FormatError(Message("this is a MATLAB file of v7.3, which is HDF5; set `format` to hdf5"))
    if head.startswith((b"# Created by Octave", b"Octave-1-")):
        raise FormatError(Message("this is not a MATLAB file but one of Octave's own; save it there with -v7"))
    raise FormatError(Message("this is not a MATLAB file; if it is rows of indices and a value, set `format` to tns"))


def open_tensors(source: Source, work: Work, reading: Reading) -> list[Member]:
    def list_variables(holder: str | None) -> dict[str, Variable | None]:
        """List the variables, and what is inside the cell or struct `holder`, or else inside every one."""
        with reporting_damage("the MATLAB file", DAMAGE):
            if not has_elements:
                return dict(version4.variables(content))
            return dict(version5.Walker(content).variables(work.call, lambda name: holder in (None, name)))

    with at_path(source.name):
        has_elements, content = is_version_5(source.decompressed_head()), Content.of(source, work.call)
        wanted = (reading.get("key") or "").strip("/")
        found = list_variables(re.split(r"[/{(]", wanted)[0] or None)
        if wanted and not found.get(wanted):  # The refusal lists every key.
            found = list_variables(None)
        tensors = {key: variable for key, variable in found.items() if variable}
        keys, others = list(tensors), [key for key in found if key not in tensors]
        is_problem = SUITESPARSE_MATRIX in tensors and all(key.startswith("Problem/") for key in keys)
        if is_problem and reading.get("key") is None:
            reading = reading | Reading(key=SUITESPARSE_MATRIX)
        return [
            Member(
                source.name,
                facts_of(key, tensors[key]),
                reading,
                partial(read, key, tensors[key], reading),
                keys,
                others,
            )
            for key in chosen_keys(keys, reading)
        ]


ADAPTER = Adapter(open=open_tensors)
