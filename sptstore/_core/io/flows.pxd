cimport cython

from sptstore._core.call cimport Call
from sptstore.engine.stream.budget cimport Budget as EngineBudget
from sptstore.engine.stream.flow cimport Flow as EngineFlow
from sptstore.engine.stream.pieces cimport Pieces as EnginePieces


@cython.final
cdef class Budget:
    cdef EngineBudget value
    cdef Call call
    cdef bytes folder


# Whatever a flow reads from must be kept by its `work`, which closes the flow when it ends.
@cython.final
cdef class Flow:
    cdef EngineFlow* handle
    cdef Call call
    cdef object work

    cdef EngineFlow** place(self) except NULL
    # Hands the engine's flow to the caller, which closes this one.
    cdef EngineFlow* take(self) except NULL


@cython.final
cdef class Pieces:
    cdef EnginePieces value
    cdef Call call
    cdef object work
    cdef readonly object measured

    cdef EnginePieces* open(self) except NULL


# These are empty, for the engine to fill in.
cdef Flow new_flow(object work)
cdef Pieces new_pieces(object work)
cdef const EngineBudget* budget_of(object work) except NULL
# The same, but NULL for a work that does not go by batches.
cdef const EngineBudget* bounds_of(object work) except? NULL
