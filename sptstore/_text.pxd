cimport cython

from formats.stream cimport Stream
from sptstore._call cimport Call
from sptstore.engine.text cimport Span


# A stream over a descriptor or a Python function.
@cython.final
cdef class Channel:
    cdef Stream stream
    cdef Call call
    cdef object function


# None gives a span that starts at NULL.
cdef Span span_of_bytes(bytes text)
# These two keep bytes that are not UTF-8.
cdef bytes encoded(str text)
cdef str decoded(Span text)
# From ended lines; None where there is no text.
cdef object comment_text(Span lines)
