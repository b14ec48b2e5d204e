"""Sparse tensors of any rank in MLIR's level formats: stored, converted and exchanged, fast and exactly."""

from sptstore._builder import Builder
from sptstore._call import __version__ as __version__
from sptstore._errors import Error, FormatError, LayoutError, LimitError
from sptstore._exchange import as_tensor
from sptstore._kit import get_include, get_library_dir
from sptstore._layout import Layout
from sptstore._level_type import LevelType
from sptstore._literal import Literal, parse_literal
from sptstore._operations import concatenate
from sptstore._shapes import num_elements
from sptstore._sort import sort_coo
from sptstore._tensor import Tensor
from sptstore.io.files import convert, info, iter_entries, load, open, save

__all__ = [
    "Builder",
    "Error",
    "FormatError",
    "Layout",
    "LayoutError",
    "LevelType",
    "LimitError",
    "Literal",
    "Tensor",
    "as_tensor",
    "concatenate",
    "convert",
    "get_include",
    "get_library_dir",
    "info",
    "iter_entries",
    "load",
    "num_elements",
    "open",
    "parse_literal",
    "save",
    "sort_coo",
]
