# A file of rows as the front end sees it.

from formats.front.file_format cimport FileFormat
from formats.front.tensor_file cimport TensorFile
from formats.text.rows.reader cimport Reader
from formats.text.rows.tally cimport Tally
from sptstore.engine.base cimport spt_status
from sptstore.engine.stream.flow cimport Flow


cdef struct RowsFile:
    TensorFile file
    Reader* reader
    bint is_streamed   # its entries are handed out as they are read
    Tally preview      # of a streamed file's first rows, which decide how the rest are taken
    bint ends_badly    # those are all its rows, and the checks at its end refuse them
    bint is_part       # of a file whose other parts are read elsewhere, so that its end settles nothing


# Fills in what every format of rows has in common. The format then adds its names and its `rows`.
cdef extern void spti_rows_format(FileFormat* row) noexcept nogil
# Returns the file as rows, or NULL for a file of another kind.
cdef extern RowsFile* spti_as_rows(TensorFile* file) noexcept nogil
# Whether the file is a triangle whose sizes or index base show only at its end.
cdef extern bint spti_waits_to_mirror(const RowsFile* rows) noexcept nogil
# Makes the checks that need every row, and sets the file's shape.
cdef extern spt_status spti_finish_rows(RowsFile* rows) noexcept nogil
# Lets a flow of streamed rows change its `shift` at a late index 0, which it would refuse. Others stay as they are.
cdef extern void spti_allow_late_base(Flow* flow) noexcept nogil
# Whether unread rows could still show that a stream has misread its first rows.
cdef extern bint spti_is_provisional(const RowsFile* rows) noexcept nogil
