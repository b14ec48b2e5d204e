from libc.errno cimport EINTR, ENOSPC, errno
from libc.string cimport strcmp, strlen
from posix.stat cimport S_ISLNK, fchmod, fstat, lstat, struct_stat
from posix.types cimport off_t
from posix.unistd cimport fchown, ftruncate

from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail_system
from sptstore.engine.base.memory cimport Buffer, spti_buffer_new, spti_buffer_release


cdef extern from "<linux/limits.h>" nogil:
    enum:
        XATTR_LIST_MAX, XATTR_SIZE_MAX

cdef extern from "<sys/xattr.h>" nogil:
    ssize_t flistxattr(int descriptor, char* names, size_t size)
    ssize_t fgetxattr(int descriptor, const char* name, void* value, size_t size)
    int fsetxattr(int descriptor, const char* name, const void* value, size_t size, int flags)
    int fremovexattr(int descriptor, const char* name)

cdef extern from "<sys/sendfile.h>" nogil:
    ssize_t sendfile(int target, int source, off_t* offset, size_t count)

cdef extern from "<fcntl.h>" nogil:
    enum:
        FALLOC_FL_KEEP_SIZE
    int fallocate(int descriptor, int mode, off_t offset, off_t size)


cdef extern bint spti_is_descriptor_link(const char* path) noexcept nogil:
    cdef struct_stat link, process
    if lstat(path, &link) != 0 or not S_ISLNK(link.st_mode):
        return False
    return lstat("/proc/self", &process) == 0 and link.st_dev == process.st_dev


cdef inline const char* acl_name() noexcept nogil:
    return "system.posix_acl_access"


cdef spt_status copy_extended_attributes(Job* job, int source, int target) noexcept nogil:
    cdef Buffer* room = spti_buffer_new(job, XATTR_LIST_MAX + XATTR_SIZE_MAX)
    if room == NULL:
        return failure(job)
    cdef char* name = room.data
    cdef char* value = room.data + <int>XATTR_LIST_MAX
    cdef char* end = name + max(flistxattr(source, name, XATTR_LIST_MAX), 0)
    cdef spt_status status = SPT_OK
    cdef ssize_t size
    while name < end and status == SPT_OK:
        size = fgetxattr(source, name, value, XATTR_SIZE_MAX)
        # Some are the system's alone to set. But without its ACL, the mode would open the file to its whole group.
        if size >= 0 and fsetxattr(target, name, value, size, 0) != 0:
            if errno == ENOSPC or strcmp(name, acl_name()) == 0:
                status = spti_fail_system(job, "cannot keep the file's attributes")
        name += strlen(name) + 1
    spti_buffer_release(room)
    return status


cdef extern spt_status spti_copy_attributes(Job* job, int source, int target) noexcept nogil:
    cdef struct_stat old
    if fstat(source, &old) != 0:
        return spti_fail_system(job, "cannot keep the file's attributes")
    # Only root may give a file away, and some file systems have neither owners nor modes.
    if fchown(target, old.st_uid, old.st_gid) != 0:
        fchown(target, -1, old.st_gid)
    # A new file inherits its folder's default ACL, which the old one may not have had.
    fremovexattr(target, acl_name())
    if flistxattr(source, NULL, 0) > 0 and copy_extended_attributes(job, source, target):
        return failure(job)
    fchmod(target, old.st_mode & 0o777)
    return SPT_OK


cdef extern bint spti_copy_bytes(int source, int target) noexcept nogil:
    cdef struct_stat whole
    cdef off_t offset = 0
    cdef ssize_t count = 1
    if fstat(source, &whole) != 0:
        return False
    # A full disk should show before the first old byte is lost.
    if fallocate(target, FALLOC_FL_KEEP_SIZE, 0, whole.st_size) != 0 and errno == ENOSPC:
        return False
    while count != 0 and offset < whole.st_size:
        count = sendfile(target, source, &offset, whole.st_size - offset)
        if count < 0 and errno != EINTR:
            return False
    return ftruncate(target, offset) == 0
