# A stable, threaded radix sort of columns, for keys of any total width.
#
# The first `keys` columns, at most MAX_LEVELS, are integers and order the entries, most significant
# first. The rest follow their entry. Failed or cancelled, a sort in place loses no entry.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job


# Sorts `source` into `target`, and refuses a negative key. `target` may have keys of other integer types.
# Columns of `source` that are exclusive may lose their contents, to save memory.
cdef extern spt_status spti_sort_into(
    Job* job, const Array* target, const Array* source, int keys, int column_count) noexcept nogil
# Sorts in place, and leaves columns that are in order untouched.
cdef extern spt_status spti_sort(Job* job, const Array* columns, int keys, int column_count) noexcept nogil
