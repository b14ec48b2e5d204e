from libc.stdint cimport uint8_t

from sptstore.engine.base.text cimport starts_with


cdef enum:
    TAR_SIGNATURE_OFFSET = 257
    ZIP_NAME_LENGTH_OFFSET = 26
    ZIP_NAME_OFFSET = 30


cdef bint is_tar(Span head) noexcept nogil:
    return has_at(head, TAR_SIGNATURE_OFFSET, b"ustar\0", 6) or has_at(head, TAR_SIGNATURE_OFFSET, "ustar ", 6)


# A zip archive that starts with an array is an .npz file, which is a format.
cdef bint is_zip(Span head) noexcept nogil:
    if span_length(head) < ZIP_NAME_OFFSET or not starts_with(head, b"PK\3\4"):
        return False
    cdef const uint8_t* length = <const uint8_t*>head.start + <int>ZIP_NAME_LENGTH_OFFSET
    cdef int name_end = min(<int>ZIP_NAME_OFFSET + length[0] + 256 * length[1], span_length(head))
    return not ends_in_any_case(span_between(head.start, head.start + name_end), ".npy")


cdef bint is_zstd(Span head) noexcept nogil:
    cdef bint is_skippable_frame = has_at(head, 1, b"\x2a\x4d\x18", 3) and head.start[0] & 0xF0 == 0x50
    return is_skippable_frame or starts_with(head, b"\x28\xb5\x2f\xfd")


cdef extern const char* spti_container_of(Span head) noexcept nogil:
    if is_tar(head):
        return "tar"
    if is_zip(head):
        return "zip"
    if starts_with(head, b"\x1f\x8b"):
        return "gz"
    if starts_with(head, "BZh"):
        return "bz2"
    if starts_with(head, b"\xfd7zXZ"):
        return "xz"
    return <const char*>"zst" if is_zstd(head) else NULL


cdef extern Span spti_without_compression(Span name) noexcept nogil:
    cdef const char** suffix = [".gz", ".bz2", ".xz", ".zst", NULL]
    while suffix[0]:
        if ends_in_any_case(name, suffix[0]):
            return span_between(name.start, name.end - span_length(span_of(suffix[0])))
        suffix += 1
    return name
