# The writer's fast path: a strip in which every index and value has at most seven digits before its
# point and six after. It prints the same bytes as the general one.

from formats.rows.row_writer cimport RowStyle
from sptstore.engine.model.traverse cimport Strip


# Returns the end of the text, or NULL, having printed nothing, if the strip is not of that kind.
cdef extern char* spti_print_short_rows(char* out, const RowStyle* style, const Strip* strip) noexcept nogil
