# Choosing, from a sample, the recurrence that leaves a column the smallest residuals.

from libc.stdint cimport int64_t, uint64_t

from formats.spt.encodings cimport Recurrence


cdef enum:
    SAMPLE_SIZE = 64


# Words less the base.
cdef struct Sample:
    int64_t count
    uint64_t values[SAMPLE_SIZE]
    uint64_t before[SAMPLE_SIZE]  # the neighbour of each


# Sets the order and the step of a recurrence that has its span. Returns about how many bits the sample would take.
cdef extern int64_t spti_predict(const Sample* sample, Recurrence* recurrence) noexcept nogil
