# The arguments of Literal's constructor, checked and stored.

from formats.mlir.literal cimport Literal, LiteralKind


cdef LiteralKind kind_named(name) except *
# Fills in a literal of all zeros, which the caller releases even on failure.
cdef int construct(Literal* literal, kind, container, shape, element_type, indices, values, layout) except -1
