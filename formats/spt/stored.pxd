from formats.spt.file cimport SptFile
from sptstore.engine.model.stored cimport Stored


# Describes the file's arrays, which can be read while it is open. Returns False for a tensor with gaps, and for a
# pipe that has not been spilled.
cdef extern bint spti_spt_stored(const SptFile* file, Stored* stored) noexcept nogil
