from libc.stdint cimport int64_t
from libc.string cimport memcmp, strchr

from formats.rows.lines cimport take_line, trimmed
from sptstore.engine.base.text cimport span_length, starts_in_any_case, starts_with


cdef bint has_at(Span text, int64_t offset, const char* signature, int64_t length) noexcept nogil:
    return span_length(text) >= offset + length and memcmp(text.start + offset, signature, length) == 0


cdef bint is_wide_text(Span text) noexcept nogil:
    if starts_with(text, b"\xff\xfe") or starts_with(text, b"\xfe\xff") or has_at(text, 0, b"\0\0\xfe\xff", 4):
        return True
    # Without a byte order mark, ASCII in UTF-16 has a NUL for every other byte.
    return span_length(text) >= 4 and (
        (text.start[0] == 0) == (text.start[2] == 0) != (text.start[1] == 0) == (text.start[3] == 0))


cdef bint is_markup(Span text) noexcept nogil:
    cdef Span line = trimmed(take_line(&text))
    while span_length(line) == 0 and span_length(text):
        line = trimmed(take_line(&text))
    return starts_in_any_case(line, "<!doctype") or starts_in_any_case(line, "<html") or starts_with(line, "<?xml")


cdef inline bint is_one_of(char byte, const char* letters) noexcept nogil:
    return byte != 0 and strchr(letters, byte) != NULL


# The third line starts with a type code such as RUA, and the fourth with a Fortran format.
cdef bint is_harwell_boeing(Span text) noexcept nogil:
    take_line(&text)
    take_line(&text)
    cdef Span code = take_line(&text)
    return (
        span_length(code) > 3 and is_one_of(code.start[0], "RCPIQrcpiq") and is_one_of(code.start[1], "SUHZRsuhzr")
        and is_one_of(code.start[2], "AEae") and starts_with(trimmed(take_line(&text)), "(")
    )


cdef extern const char* spti_foreign_kind(Span start) noexcept nogil:
    # A tar header has its magic word after 257 bytes of name, owner, size and link.
    if has_at(start, 257, b"ustar\0", 6) or has_at(start, 257, b"ustar  \0", 8):
        return "a tar archive; unpack it first"
    if starts_with(start, b"PK\x03\x04"):
        return "a zip archive; unpack it first"
    if starts_with(start, b"\x1f\x8b"):
        return "gzip data; decompress it first"
    if starts_with(start, b"\x89HDF"):
        return "an HDF5 file"
    if starts_with(start, "MATLAB "):
        return "a MATLAB file"
    if starts_with(start, b"ML\xefR"):
        return "MLIR bytecode; print it as text with mlir-opt model.mlirbc -o model.mlir"
    if is_wide_text(start):
        return "UTF-16 or UTF-32 text; save it as UTF-8 or ASCII"
    if is_markup(start):
        return "an HTML or XML page, perhaps from a failed download"
    if starts_with(start, "version https://git-lfs"):
        return "a Git LFS pointer; fetch the file with git lfs pull"
    if is_harwell_boeing(start):
        return "a Harwell-Boeing or Rutherford-Boeing file"
    return NULL
