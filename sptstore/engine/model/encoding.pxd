# Layouts as MLIR's `#sparse_tensor.encoding` attribute.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.lexer cimport Lexer
from sptstore.engine.base.text cimport Span, Text
from sptstore.engine.model.layout cimport Layout


# The text of the two members that only a tensor's type gives a meaning to. Empty where absent.
cdef struct StatedValues:
    Span explicit_value
    Span implicit_value


# Takes today's `map =` syntax, the older `dimLevelType` one, or a bare map.
cdef extern spt_status spti_encoding_read(Lexer* lexer, Layout* layout) noexcept nogil
# Reads an encoding inside a type, where it may state values.
cdef extern spt_status spti_encoding_read_in_type(Lexer* lexer, Layout* layout, StatedValues* values) noexcept nogil
# Appends what mlir-opt 22 prints.
cdef extern void spti_encoding_print(Text* text, const Layout* layout) noexcept nogil
