from libc.errno cimport EACCES, EAGAIN, errno
from libc.stdint cimport int64_t
from libc.stdlib cimport getenv
from libc.string cimport memcmp, strcmp
from posix.fcntl cimport O_CLOEXEC, O_CREAT, O_NONBLOCK, O_RDONLY, O_RDWR, open
from posix.stat cimport fstat, stat
from posix.unistd cimport pread, unlink, usleep

from sptstore.engine.base cimport SPT_ERROR_SYSTEM, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_fail_system, spti_poll
from sptstore.engine.platform.files cimport LOCK_EX, LOCK_NB, LOCK_SH, O_NOFOLLOW


cdef enum:
    RETRY_MICROSECONDS = 2000
    SIGNATURE_SIZE = 8
    SMALLEST_USER_BLOCK = 512
    # From version 3 on, a superblock has these bytes after its signature.
    VERSION_AT = 8
    FLAGS_AT = 11
    SUPERBLOCK_START = FLAGS_AT + 1
    SWMR_WRITER_FLAG = 4


cdef int open_lock_file(const char* path) noexcept nogil:
    cdef int flags = O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC
    cdef int descriptor = open(path, O_RDWR | flags, 0o666)
    # Another user's can still be locked.
    return open(path, O_RDONLY | flags, 0o666) if descriptor < 0 and errno == EACCES else descriptor


cdef extern spt_status spti_take_turn(Job* job, const char* path, int* descriptor) noexcept nogil:
    cdef struct_stat held, named
    while True:
        descriptor[0] = open_lock_file(path)
        if descriptor[0] < 0:
            return spti_fail_system(job, "cannot create the file")
        # A file system without locks fails in another way, and must stay writable.
        while flock(descriptor[0], LOCK_EX | LOCK_NB) != 0 and errno == EAGAIN:
            usleep(RETRY_MICROSECONDS)
            if spti_poll(job, False):
                unlock(descriptor)
                return failure(job)
        # The writer before may have removed the file that was opened here.
        if fstat(descriptor[0], &held) == 0 and stat(path, &named) == 0 and is_same_file(&held, &named):
            return SPT_OK
        unlock(descriptor)
        if spti_poll(job, False):
            return failure(job)


cdef extern void spti_end_turn(const char* path, int* descriptor) noexcept nogil:
    if descriptor[0] >= 0:
        unlink(path)
    unlock(descriptor)


# Reads the start of the superblock, which may follow a user block. False if there is none.
cdef bint read_superblock(int descriptor, unsigned char* start) noexcept nogil:
    cdef int64_t offset = 0
    while pread(descriptor, start, SUPERBLOCK_START, offset) == SUPERBLOCK_START:
        if memcmp(start, b"\x89HDF\r\n\x1a\n", SIGNATURE_SIZE) == 0:
            return True
        offset = max(2 * offset, <int64_t>SMALLEST_USER_BLOCK)
    return False


cdef extern bint spti_is_hdf5(int descriptor) noexcept nogil:
    cdef unsigned char start[SUPERBLOCK_START]
    return read_superblock(descriptor, start)


cdef bint hdf5_uses_locks() noexcept nogil:
    cdef const char* setting = getenv("HDF5_USE_FILE_LOCKING")
    return setting == NULL or (strcmp(setting, "FALSE") != 0 and strcmp(setting, "0") != 0)


cdef extern spt_status spti_share_with_hdf5(Job* job, int descriptor) noexcept nogil:
    cdef unsigned char start[SUPERBLOCK_START]
    if not hdf5_uses_locks() or not read_superblock(descriptor, start):
        return SPT_OK
    if flock(descriptor, LOCK_SH | LOCK_NB) != 0 and errno == EAGAIN:
        job.system_error = EAGAIN
        return spti_fail(job, SPT_ERROR_SYSTEM, "the HDF5 file is locked, as it is open for writing; close it first")
    # Such a writer gives up its lock, so that others can read meanwhile.
    if start[<int>VERSION_AT] >= 3 and start[<int>FLAGS_AT] & SWMR_WRITER_FLAG:
        job.system_error = EAGAIN
        return spti_fail(
            job, SPT_ERROR_SYSTEM,
            "the HDF5 file is marked as open for writing in SWMR mode; close it, or after a crash run h5clear -s on it")
    return SPT_OK
