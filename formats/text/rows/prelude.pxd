# The start of a text file: its leading comments, and a look ahead at its first lines of content.
# Lines that no header takes are handed on as data.

from libc.stdint cimport int64_t

from formats.text.cells.records cimport Records, records_of
from formats.text.rows.chunk cimport Chunk
from formats.text.rows.comments cimport Annotation
from formats.text.rows.lines cimport Input, Tokens
from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.base.text cimport Span, span_between


cdef enum:
    LOOKAHEAD = 6


cdef struct Line:
    int64_t number  # 0 when there is no such line
    int64_t offset  # in the chunk, of a file's first line of content and of any line of a table
    Bytes text
    Tokens tokens


# All zeros but for the input's stream.
cdef struct Prelude:
    Input input
    bint keeps_comment
    bint is_table          # some of its columns may hold any text
    bint has_marked_rows   # a row may start as a comment does
    Bytes first_comments   # the first few, each with its marker and an LF
    Bytes titles           # a table's last comment, which may have them; a grid puts its own here
    bint commas            # the first line of content has one, in a file without a banner
    Bytes chunk
    Span unread            # of the chunk
    int64_t lines_read
    Line banner            # its tokens start at the word after %%MatrixMarket
    spt_dtype widened      # what a %%GraphBLAS comment makes of an integer field
    Annotation annotation
    Bytes comment
    int held
    int taken
    Line lines[LOOKAHEAD]  # neither blank nor comment


# Reads up to the first line of content.
cdef extern spt_status spti_prelude_open(Job* job, Prelude* prelude) noexcept nogil
# Makes lines[:count] available, as far as the file has them.
cdef extern spt_status spti_look_ahead(Job* job, Prelude* prelude, int count) noexcept nogil
# Makes `unread` long enough to judge the rows by, as far as the file has them.
cdef extern spt_status spti_read_ahead(Job* job, Prelude* prelude) noexcept nogil
# Gives up the lines that no header has taken, and returns untaken_text for the caller to read by itself.
cdef extern Records spti_put_back(Prelude* prelude) noexcept nogil
# Goes on where the caller has stopped in that text. Chunks are from now on whole records of the same kind.
cdef extern spt_status spti_resume(Job* job, Prelude* prelude, Records rest) noexcept nogil
# Takes the next line for a header, which calls it `what` and needs `width` numbers on it.
cdef extern spt_status spti_take_counts(
    Job* job, Prelude* prelude, const char* what, int width, int64_t* counts) noexcept nogil
# The value of a token that is all digits, at most INT64_MAX; else -1.
cdef extern int64_t spti_plain_count(Span token) noexcept nogil
# Skips the first line if it has no number. That line must then have a title for each column of the next, whose
# first `numbers` columns must not be text.
cdef extern spt_status spti_skip_titles(Job* job, Prelude* prelude, int numbers) noexcept nogil
# Gives the chunk the next rows, as its text or as a claim on them, and the number of their first line.
cdef extern spt_status spti_next_data(Job* job, Prelude* prelude, Chunk* chunk) noexcept nogil
cdef extern void spti_prelude_close(Prelude* prelude) noexcept nogil


# All that has been read, from the first line that no header has taken. That line must have its offset.
cdef inline Records untaken_text(const Prelude* prelude) noexcept nogil:
    cdef const Line* line = &prelude.lines[prelude.taken]
    if prelude.taken == prelude.held:
        return records_of(prelude.unread, 0, prelude.lines_read)
    return records_of(span_between(prelude.chunk.buffer.data + line.offset, prelude.unread.end), 0, line.number - 1)
