# Where the rows of an array go as they are read.

from sptstore.engine.model.level cimport Slots


cdef struct Destination:
    char* data
    int column          # or ALL_COLUMNS
    bint is_the_file    # `data` is the array itself, mapped, and only needs to be verified
    bint adds_progress  # each row's bytes, to the job's
    # May be NULL. Called on any thread with the rows of each stretch, as soon as they are in place.
    void (*inspect)(void* context, Slots rows) noexcept nogil
    void* context
