# Compressed files and archives, which hold a file of some format and are none themselves.

from libc.stdint cimport int64_t
from libc.string cimport memcmp

from sptstore.engine.base.text cimport Span, span_between, span_length, span_of, spells_in_any_case


# What a file that starts with `head` is wrapped in, as its suffix: "gz", "bz2", "xz", "zst", "tar" or "zip".
# Else NULL.
cdef extern const char* spti_container_of(Span head) noexcept nogil
# A file's name without the suffix of a compression.
cdef extern Span spti_without_compression(Span name) noexcept nogil


# `suffix` is in lower case.
cdef inline bint ends_in_any_case(Span name, const char* suffix) noexcept nogil:
    cdef Span wanted = span_of(suffix)
    return span_length(name) >= span_length(wanted) and spells_in_any_case(
        span_between(name.end - span_length(wanted), name.end), suffix)


# The signature may have NULs.
cdef inline bint has_at(Span text, int64_t offset, const char* signature, int64_t length) noexcept nogil:
    return span_length(text) >= offset + length and memcmp(text.start + offset, signature, length) == 0
