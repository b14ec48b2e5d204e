from sptstore.engine.base cimport SPT_VERSION


cdef public const char* spt_version() noexcept nogil:
    return SPT_VERSION
