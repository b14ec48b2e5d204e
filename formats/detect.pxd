# Which text format a file has, from its name and its first bytes.

from formats.options cimport Format
from sptstore.engine.base.text cimport Span


# The suffixes, separated by spaces.
cdef extern const char* spti_format_suffixes(Format format, bint for_writing) noexcept nogil
# By the last suffix, in any letter case; UNSTATED_FORMAT for one that is unknown.
cdef extern Format spti_format_of_name(Span name, bint for_writing) noexcept nogil
# Content decides, then `suggested`, which is the name's format. A few kilobytes of `head` are enough.
# The reader of .mtx and .tns sees more, and has the last word between those two.
cdef extern Format spti_detect_format(Span head, Format suggested) noexcept nogil
