# The registry of formats, Python's included, and the choice among them.

from formats.front.file_format cimport FileFormat
from formats.front.options cimport Format, Options
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport Span, Text


# Formats are numbered from 1. Past the last, `name` is NULL.
cdef extern FileFormat spti_format(Format format) noexcept nogil
# These give UNSTATED_FORMAT where there is none. A file's name counts by its last suffix before that of any
# compression, in any letter case.
cdef extern Format spti_format_named(Span name) noexcept nogil
cdef extern Format spti_format_of_name(Span name, bint for_writing) noexcept nogil
# The file's first bytes decide, then `suggested`, which is the format of its name. `stream` may be NULL.
cdef extern Format spti_detect_format(Span head, const Stream* stream, Format suggested) noexcept nogil
# Replace the text with a list for a message: the names of the formats that are written, or of those that are only read,
# and the suffixes that the caller can write.
cdef extern const char* spti_list_formats(Text* text, bint are_written) noexcept nogil
cdef extern const char* spti_list_suffixes(Text* text, bint lacks_python) noexcept nogil

cdef extern bint spti_takes_option(const FileFormat* row, const char* option, bint for_writing) noexcept nogil
# Whether a file of the format can hold a column of labels with this title.
cdef extern bint spti_holds_label(const FileFormat* row, int dimension, Span title) noexcept nogil
# Refuses the first option that is set and that only other formats take, and names those formats.
cdef extern spt_status spti_check_format_options(
    Job* job, const Options* options, const FileFormat* row, bint for_writing) noexcept nogil


# Steps through the formats, from the row of UNSTATED_FORMAT. False past the last.
cdef inline bint next_format(FileFormat* row) noexcept nogil:
    row[0] = spti_format(row.number + 1)
    return row.name != NULL
