# The parser of `dense<...>` and `sparse<...>`. The type follows the body, so the body is first
# skipped, and then read straight into its final form.

from formats.front.stash cimport Stash
from formats.mlir.definitions cimport Definitions
from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.lexer cimport Lexer
from sptstore.engine.base.text cimport Span


cdef struct Body:
    Span keyword
    Span inside  # the angle brackets


# Parses a text that is one literal and nothing else.
cdef extern spt_status spti_literal_parse(Job* job, Span text, Literal* literal) noexcept nogil

# Whether a word, with `<` after it, starts a constant: even one that cannot be read.
cdef extern bint spti_is_literal_keyword(Span word) noexcept nogil
# Moves the cursor past a body and its angle brackets.
cdef extern spt_status spti_skip_body(Lexer* lexer) noexcept nogil
# Sets the kind and the type. The cursor is at the keyword, and ends after the type. `type` is where to read a type that
# does not follow the body. It and `aliases` may be NULL.
cdef extern spt_status spti_literal_read_type(
    Lexer* lexer, const Definitions* aliases, const char* type, Literal* literal, Body* body) noexcept nogil
# Refuses a body that does not hold the values, or an element type whose values we cannot read.
cdef extern spt_status spti_require_values(Lexer* lexer, const Literal* literal, const Body* body) noexcept nogil
# Reads what is between the angle brackets. `original` is NULL unless the lexer's text is its outline.
cdef extern spt_status spti_literal_read_body(
    Lexer* lexer, const Stash* original, Span inside, Literal* literal) noexcept nogil
