# Layouts as MLIR's `#sparse_tensor.encoding` attribute.

from sptstore.engine.base cimport spt_status
from sptstore.engine.layout cimport Layout
from sptstore.engine.lexer cimport Lexer
from sptstore.engine.text cimport Text


# Takes today's `map =` syntax, the older `dimLevelType` one, or a bare map.
cdef extern spt_status spti_encoding_read(Lexer* lexer, Layout* layout) noexcept nogil
# Appends what mlir-opt 22 prints.
cdef extern void spti_encoding_print(Text* text, const Layout* layout) noexcept nogil
