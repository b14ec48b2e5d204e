# Files of other kinds, known by their first bytes so that an error can name them.

from sptstore.engine.base.text cimport Span


# What a file that starts with these bytes is, if it is something often mistaken for ours; else NULL.
cdef extern const char* spti_foreign_kind(Span start) noexcept nogil
