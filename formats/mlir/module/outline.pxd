# MLIR text without its bulk, so that a model's code is in memory and its weights are not.
#
# A long body of `dense<...>` or `sparse<...>` is left out, which leaves `dense<>`, and so are a long blob's digits,
# which leaves "0x". Landmarks say where the rest is in the original.

from libc.stdint cimport int64_t

from formats.front.stash cimport Stash
from sptstore.engine.base cimport SPT_ERROR_FORMAT, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.lexer cimport Landmark, Lexer, lexer_over
from sptstore.engine.base.stream cimport Bytes, Stream, contents


# Start from all zeros, and end with spti_outline_close whatever happened between.
cdef struct Outline:
    Bytes text
    Bytes landmarks
    Stash original  # the whole text


# Reads the stream to its end. Unless it `keeps_original`, what is left out cannot be read later.
cdef extern spt_status spti_outline_read(Job* job, Stream* stream, bint keeps_original, Outline* outline) noexcept nogil
cdef extern void spti_outline_close(Outline* outline) noexcept nogil


cdef inline Lexer outline_lexer(Job* job, const Outline* outline, const char* place) noexcept nogil:
    cdef Lexer lexer = lexer_over(job, contents(&outline.text), SPT_ERROR_FORMAT)
    lexer.at = place
    lexer.landmarks = <const Landmark*>contents(&outline.landmarks).start
    lexer.landmark_count = outline.landmarks.length // <int64_t>sizeof(Landmark)
    return lexer
