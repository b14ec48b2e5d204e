# A cursor over MLIR text. Blanks and `//` comments may stand between any two tokens.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span, is_digit, is_letter


# A byte's offset in some text, with the place that it has in its file.
cdef struct Landmark:
    int64_t offset
    int64_t file_offset
    int64_t line
    int64_t column


cdef struct Lexer:
    Job* job
    spt_status status  # what a syntax error is reported as
    const char* start
    const char* at
    const char* end
    # Where the text is excerpts of a file, one for the start of each, in order.
    const Landmark* landmarks
    int64_t landmark_count


# The next token's first byte, or 0 at the end.
cdef extern char spti_peek(Lexer* lexer) noexcept nogil
# Passes `token` if it comes next. A word must not run on into a longer one.
cdef extern bint spti_accept(Lexer* lexer, const char* token) noexcept nogil
cdef extern spt_status spti_expect(Lexer* lexer, const char* token) noexcept nogil
# Empty unless an identifier comes next.
cdef extern Span spti_identifier(Lexer* lexer) noexcept nogil
cdef extern spt_status spti_expect_count(Lexer* lexer, int64_t* count) noexcept nogil
# A name behind `#`, `!`, `%`, `@` or `^`, sigil included. The cursor is at the sigil.
cdef extern Span spti_sigil_name(Lexer* lexer) noexcept nogil
# Moves the cursor to the next of some bytes, or to the end.
cdef extern void spti_seek_any(Lexer* lexer, const char* wanted) noexcept nogil
# The cursor is at a quote. `inside` gets what is between the quotes, its escapes unread.
cdef extern spt_status spti_take_string(Lexer* lexer, Span* inside) noexcept nogil
# Passes what need not be understood: up to a comma or closing bracket that is outside its own
# brackets, or with `one_group` only to the end of the first brackets.
cdef extern spt_status spti_take_item(Lexer* lexer, bint one_group, Span* item) noexcept nogil
cdef extern spt_status spti_expect_end(Lexer* lexer) noexcept nogil
cdef extern spt_status spti_refuse_nesting(Lexer* lexer) noexcept nogil
# Where a byte of the text is in its file.
cdef extern int64_t spti_file_offset(const Lexer* lexer, const char* place) noexcept nogil
cdef extern Landmark spti_landmark_at(const Lexer* lexer, const char* place) noexcept nogil
# Fails at the cursor, with its line and column.
cdef extern spt_status spti_syntax_error(Lexer* lexer, const char* pattern, ...) noexcept nogil
# Fails there as "expected <what>, found ...".
cdef extern spt_status spti_expected(Lexer* lexer, const char* what) noexcept nogil


cdef inline bint continues_word(char byte) noexcept nogil:
    return is_letter(byte) or is_digit(byte) or byte in (c'_', c'$', c'.')


cdef inline bint is_sigil(char byte) noexcept nogil:
    return byte in (c'#', c'!', c'%', c'@', c'^')


# A name may be written as a string.
cdef inline Span without_quotes(Span name) noexcept nogil:
    if name.end - name.start > 1 and name.start[0] == c'"' and name.end[-1] == c'"':
        name.start += 1
        name.end -= 1
    return name


cdef inline Lexer lexer_over(Job* job, Span text, spt_status status) noexcept nogil:
    cdef Lexer lexer
    lexer.job, lexer.status = job, status
    lexer.start = lexer.at = text.start
    lexer.end = text.end
    lexer.landmarks = NULL
    lexer.landmark_count = 0
    return lexer


# spti_peek for loops over elements, where at most one space is usual.
cdef inline char peek_quickly(Lexer* lexer) noexcept nogil:
    if lexer.end - lexer.at > 1:
        lexer.at += lexer.at[0] == c' '
        if lexer.at[0] > c' ' and lexer.at[0] != c'/':
            return lexer.at[0]
    return spti_peek(lexer)


cdef inline bint accept_mark(Lexer* lexer, char mark) noexcept nogil:
    if peek_quickly(lexer) != mark:
        return False
    lexer.at += 1
    return True


# Moves the cursor to where an error is to be reported.
cdef inline Lexer* back_at(Lexer* lexer, const char* place) noexcept nogil:
    lexer.at = place
    return lexer
