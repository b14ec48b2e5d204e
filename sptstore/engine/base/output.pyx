from libc.errno cimport EEXIST, EINTR, ELOOP, ENAMETOOLONG, ENOENT, errno
from libc.stdio cimport rename, snprintf
from libc.string cimport strlen, strrchr
from posix.fcntl cimport O_APPEND, O_CLOEXEC, O_CREAT, O_DIRECTORY, O_EXCL, O_RDONLY, O_RDWR, O_WRONLY, open
from posix.stat cimport S_ISREG, fchmod, stat, struct_stat
from posix.time cimport CLOCK_REALTIME, clock_gettime, timespec
from posix.unistd cimport W_OK, access, close, fchown, fsync, getpid, readlink, unlink

from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail_system, spti_poll
from sptstore.engine.base.text cimport span_of, starts_with


cdef enum:
    MAX_LINKS = 40


cdef spt_status refuse(Job* job, int code) noexcept nogil:
    (&errno)[0] = code
    return spti_fail_system(job, "cannot create the file")


# With its trailing slash.
cdef int folder_length(const char* path) noexcept nogil:
    cdef const char* slash = strrchr(path, c'/')
    return slash + 1 - path if slash else 0


cdef bint names_descriptor(const char* path) noexcept nogil:
    return starts_with(span_of(path), "/proc/") or starts_with(span_of(path), "/dev/fd/")


# By hand rather than with realpath, because a link may point to a file that does not exist yet.
cdef spt_status follow_links(Job* job, char* path) noexcept nogil:
    cdef char link[PATH_CAPACITY]
    cdef long length
    cdef int _hop, kept
    for _hop in range(MAX_LINKS):
        length = -1 if names_descriptor(path) else readlink(path, link, sizeof(link) - 1)
        if length < 0:
            return SPT_OK
        link[length] = 0
        kept = 0 if link[0] == c'/' else folder_length(path)
        if snprintf(path + kept, PATH_CAPACITY - kept, "%s", link) >= PATH_CAPACITY - kept:
            return refuse(job, ENAMETOOLONG)
    return refuse(job, ELOOP)


cdef spt_status open_in_place(Job* job, Output* output) noexcept nogil:
    while True:
        output.descriptor = open(output.path, O_WRONLY | O_APPEND | O_CLOEXEC)
        if output.descriptor >= 0:
            return SPT_OK
        if errno != EINTR:
            return refuse(job, errno)
        if spti_poll(job, True):
            return failure(job)


cdef spt_status open_temporary(Job* job, Output* output, int mode) noexcept nogil:
    cdef char name[PATH_CAPACITY]
    cdef timespec now
    while output.descriptor < 0:
        clock_gettime(CLOCK_REALTIME, &now)
        if snprintf(
            name, PATH_CAPACITY, "%.*s.sptstore-%d-%ld.tmp", folder_length(output.path), output.path, getpid(),
            now.tv_nsec
        ) >= PATH_CAPACITY:
            return refuse(job, ENAMETOOLONG)
        output.descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)
        if output.descriptor < 0 and errno != EEXIST:
            return refuse(job, errno)
    snprintf(output.temporary, PATH_CAPACITY, "%s", name)
    return SPT_OK


cdef extern spt_status spti_output_open(Job* job, Output* output, const char* path) noexcept nogil:
    cdef struct_stat old
    output.descriptor = -1
    output.temporary[0] = 0
    if strlen(path) >= PATH_CAPACITY:
        return refuse(job, ENAMETOOLONG)
    snprintf(output.path, PATH_CAPACITY, "%s", path)
    if follow_links(job, output.path):
        return failure(job)
    if stat(output.path, &old) != 0:
        return open_temporary(job, output, 0o666) if errno == ENOENT else refuse(job, errno)
    if not S_ISREG(old.st_mode) or names_descriptor(output.path):
        return open_in_place(job, output)
    # A rename would get past a file's write protection.
    if access(output.path, W_OK) != 0:
        return refuse(job, errno)
    if open_temporary(job, output, 0o600):
        return failure(job)
    # Only root may give a file away, and some file systems have neither owners nor modes.
    if fchown(output.descriptor, old.st_uid, old.st_gid) != 0:
        fchown(output.descriptor, -1, old.st_gid)
    fchmod(output.descriptor, old.st_mode & 0o777)
    return SPT_OK


# Makes the rename durable. It has happened either way, so this cannot fail the write.
cdef void sync_folder(const char* path) noexcept nogil:
    cdef char folder[PATH_CAPACITY + 1]
    snprintf(folder, sizeof(folder), "%.*s.", folder_length(path), path)
    cdef int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
    if descriptor >= 0:
        fsync(descriptor)
        close(descriptor)


cdef extern spt_status spti_output_commit(Job* job, Output* output, bint sync) noexcept nogil:
    cdef int descriptor = output.descriptor
    if output.temporary[0] and sync and fsync(descriptor) != 0:
        return spti_fail_system(job, "cannot write the file")
    output.descriptor = -1
    if close(descriptor) != 0:
        return spti_fail_system(job, "cannot write the file")
    if output.temporary[0] == 0:
        return SPT_OK
    if spti_poll(job, True):
        return failure(job)
    if rename(output.temporary, output.path) != 0:
        return spti_fail_system(job, "cannot replace the file")
    output.temporary[0] = 0
    if sync:
        sync_folder(output.path)
    return SPT_OK


cdef extern void spti_output_close(Output* output) noexcept nogil:
    if output.descriptor >= 0:
        close(output.descriptor)
    if output.temporary[0]:
        unlink(output.temporary)
    output.descriptor = -1
    output.temporary[0] = 0
