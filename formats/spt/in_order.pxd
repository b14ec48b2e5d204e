# Reading a whole array from a pipe. Its table comes last, so blocks are decoded before they can be verified.

from formats.spt.file cimport SptFile
from formats.spt.header cimport FileArray
from formats.spt.stretch cimport Destination
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


# From the array's first block to the end of its table, whose offset it records. It gives all columns.
cdef extern spt_status spti_read_in_order(
    Job* job, SptFile* file, FileArray* array, Destination destination) noexcept nogil
