# A literal's type: container, shape, element type and encoding.

from formats.definitions cimport Definitions
from formats.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.job cimport Job
from sptstore.engine.lexer cimport Lexer
from sptstore.engine.text cimport Span


# `aliases` may be NULL.
cdef extern spt_status spti_read_type(Lexer* lexer, const Definitions* aliases, Literal* literal) noexcept nogil
# Takes a caller's element type, for a literal that has its container.
cdef extern spt_status spti_literal_set_element(Job* job, Literal* literal, Span name) noexcept nogil
# Refuses an element type whose values we cannot read.
cdef extern spt_status spti_require_supported(Lexer* lexer, const Literal* literal) noexcept nogil
