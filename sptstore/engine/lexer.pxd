# A cursor over MLIR text. Blanks and `//` comments may stand between any two tokens.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.job cimport Job
from sptstore.engine.text cimport Span


cdef struct Lexer:
    Job* job
    spt_status status  # what a syntax error is reported as
    const char* start
    const char* at
    const char* end


# The next token's first byte, or 0 at the end.
cdef extern char spti_peek(Lexer* lexer) noexcept nogil
# Passes `token` if it comes next. A word must not run on into a longer one.
cdef extern bint spti_accept(Lexer* lexer, const char* token) noexcept nogil
cdef extern spt_status spti_expect(Lexer* lexer, const char* token) noexcept nogil
# Empty unless an identifier comes next.
cdef extern Span spti_identifier(Lexer* lexer) noexcept nogil
cdef extern spt_status spti_expect_count(Lexer* lexer, int64_t* count) noexcept nogil
# Fails at the cursor, with its line and column.
cdef extern spt_status spti_syntax_error(Lexer* lexer, const char* pattern, ...) noexcept nogil
# The same, as "expected <what>, found ...".
cdef extern spt_status spti_expected(Lexer* lexer, const char* what) noexcept nogil


cdef inline Lexer lexer_over(Job* job, Span text, spt_status status) noexcept nogil:
    cdef Lexer lexer
    lexer.job, lexer.status = job, status
    lexer.start = lexer.at = text.start
    lexer.end = text.end
    return lexer
