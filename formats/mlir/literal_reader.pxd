# The parser of `dense<...>` and `sparse<...>`. The type follows the body, so the body is first
# skipped, and then read straight into its final form.

from formats.mlir.definitions cimport Definitions
from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.lexer cimport Lexer
from sptstore.engine.base.text cimport Span


# A text that is one literal and nothing else.
cdef extern spt_status spti_literal_parse(Job* job, Span text, Literal* literal) noexcept nogil

# Whether a word, with `<` after it, starts a constant: even one that cannot be read.
cdef extern bint spti_is_literal_keyword(Span word) noexcept nogil
# Passes a body and its angle brackets.
cdef extern spt_status spti_skip_body(Lexer* lexer) noexcept nogil
# The cursor is at the keyword. `type` is where to read a type that does not follow the body. It and
# `aliases` may be NULL. Without `with_body`, only the kind and the type are set.
cdef extern spt_status spti_literal_read(
    Lexer* lexer, const Definitions* aliases, const char* type, bint with_body, Literal* literal) noexcept nogil
