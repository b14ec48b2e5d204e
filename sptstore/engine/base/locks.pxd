# The locks around replacing a file: ours among writers, and the one that HDF5 takes.

from posix.stat cimport struct_stat
from posix.unistd cimport close

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.platform.files cimport LOCK_UN, flock


# Waits until no other thread or process holds the lock file at `path`. The target itself cannot be the lock: it may
# not exist yet, and HDF5's readers lock it.
cdef extern spt_status spti_take_turn(Job* job, const char* path, int* descriptor) noexcept nogil
# Removes the lock file. A descriptor of -1 holds none.
cdef extern void spti_end_turn(const char* path, int* descriptor) noexcept nogil

cdef extern bint spti_is_hdf5(int descriptor) noexcept nogil
# Locks an HDF5 file as its readers do, which fails while it is open for writing and then keeps writers out.
cdef extern spt_status spti_share_with_hdf5(Job* job, int descriptor) noexcept nogil


cdef inline bint is_same_file(const struct_stat* one, const struct_stat* other) noexcept nogil:
    return one.st_dev == other.st_dev and one.st_ino == other.st_ino


# Closing alone would leave the lock with any child that was forked meanwhile.
cdef inline void unlock(int* descriptor) noexcept nogil:
    if descriptor[0] >= 0:
        flock(descriptor[0], LOCK_UN)
        close(descriptor[0])
    descriptor[0] = -1
