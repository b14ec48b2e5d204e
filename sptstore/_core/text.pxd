cimport cython

from formats.options cimport Dialect, Field, Format
from sptstore._core.call cimport Call
from sptstore._core.spans cimport decoded, encoded, span_of_bytes
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport Span
from sptstore.engine.ops.symmetry cimport Symmetry


# A stream over a descriptor or a Python function.
@cython.final
cdef class Channel:
    cdef Stream stream
    cdef Call call
    cdef object function


# None gives zero, and so does an unknown format.
cdef Format format_named(name)
cdef Field field_named(name) except *
cdef Symmetry symmetry_named(name) except *
cdef Dialect dialect_named(name) except *

# From ended lines; None where there is no text.
cdef object comment_text(Span lines)
