from libc.stdint cimport int64_t, uint32_t, uint8_t
from libc.string cimport memchr

from formats.front.containers cimport has_at
from formats.front.file_format cimport CERTAIN, LIKELY, NO_MATCH, Match
from sptstore.engine.base.locks cimport spti_is_hdf5
from sptstore.engine.base.text cimport Span, is_letter, span_length, starts_with


cdef enum:
    SMALLEST_USER_BLOCK = 512  # of HDF5; each larger one is twice the last
    MAT_5_VERSION_OFFSET = 124
    MAT_4_HEADER_SIZE = 20


# Rows of numbers under such a name are more likely a damaged file than text.
cdef inline Match by_signature_or_name(bint has_signature, bint is_suggested) noexcept nogil:
    return CERTAIN if has_signature else LIKELY if is_suggested else NO_MATCH


cdef Match match_hdf5(Span head, bint is_suggested) noexcept nogil:
    cdef int64_t offset = 0
    while offset < span_length(head) and not has_at(head, offset, b"\x89HDF\r\n\x1a\n", 8):
        offset = 2 * offset or SMALLEST_USER_BLOCK
    return by_signature_or_name(offset < span_length(head) or starts_with(head, "MATLAB 7.3"), is_suggested)


cdef extern void spti_hdf5_format(FileFormat* row) noexcept nogil:
    row.name, row.adapter = "hdf5", "hdf5"
    row.title = "HDF5"
    row.suffixes = ".h5 .hdf5 .h5ad"
    row.other_suffixes = ".loom .biom .h5seurat .h5mu .hdf"
    row.reading_options = "key triangle stored_as"
    row.writing_options = "key binsparse_version labels dim_names field symmetry"
    row.compressions = "gzip none"
    row.is_lazy = row.keeps_layout = row.writes_unpacked = row.is_container = row.adds_keys = True
    row.match, row.matches_file = match_hdf5, spti_is_hdf5


cdef Match match_npz(Span head, bint is_suggested) noexcept nogil:
    cdef bint is_zip = starts_with(head, b"PK\3\4") or starts_with(head, b"PK\5\6")
    return by_signature_or_name(is_zip or starts_with(head, b"\x93NUMPY"), is_suggested)


cdef extern void spti_npz_format(FileFormat* row) noexcept nogil:
    row.name, row.adapter = "npz", "npz"
    row.title, row.suffixes = ".npz", ".npz"
    row.other_suffixes = ".npy"
    row.reading_options = "key triangle stored_as"
    row.compressions = "gzip none"
    row.keeps_layout = row.is_container = True
    row.match = match_npz


cdef uint32_t word_at(Span head, int number, bint is_big_endian) noexcept nogil:
    cdef uint32_t word = 0
    cdef int i
    for i in range(4):
        word = word << 8 | <uint8_t>head.start[4 * number + (i if is_big_endian else 3 - i)]
    return word


# Version 4 has no signature. Its first word's digits are the byte order, 0, the type of the numbers and the kind of
# matrix. Its fourth word says whether the matrix is complex, and its name follows the fifth.
cdef bint starts_mat_4(Span head, bint is_big_endian) noexcept nogil:
    if span_length(head) <= MAT_4_HEADER_SIZE:
        return False
    cdef uint32_t code = word_at(head, 0, is_big_endian) - 1000 * is_big_endian
    return (
        code < 60 and code % 10 <= 2 and word_at(head, 3, is_big_endian) <= 1
        and word_at(head, 4, is_big_endian) > 1 and is_letter(head.start[MAT_4_HEADER_SIZE])
    )


cdef Match match_mat(Span head, bint is_suggested) noexcept nogil:
    cdef bint has_version = (
        has_at(head, MAT_5_VERSION_OFFSET, b"\0\1IM", 4) or has_at(head, MAT_5_VERSION_OFFSET, b"\1\0MI", 4))
    cdef bint is_version_5 = has_version and not memchr(head.start, 0, 4)
    return by_signature_or_name(is_version_5 or starts_mat_4(head, False) or starts_mat_4(head, True), is_suggested)


cdef extern void spti_mat_format(FileFormat* row) noexcept nogil:
    row.name, row.adapter = "mat", "mat"
    row.title = "MATLAB"
    row.other_suffixes = ".mat"
    row.reading_options = "key"
    row.match = match_mat


cdef extern void spti_zarr_format(FileFormat* row) noexcept nogil:
    row.name, row.adapter = "zarr", "zarr"
    row.title = "Zarr"
    row.suffixes = ".zarr .zarr.zip"
    row.reading_options = "key"
    row.writing_options = "labels dim_names"
    row.compressions = "gzip none"
    row.is_lazy = row.keeps_layout = row.writes_unpacked = row.is_folder = True


cdef extern void spti_tenx_format(FileFormat* row) noexcept nogil:
    row.name, row.title = "10x", "10x"
    row.adapter = "tenx"
    row.reading_options = "shape index_base dialect field symmetry columns check_count triangle key"
    row.writing_options = "key field labels dim_names"
    row.label_titles[0], row.label_titles[1] = "gene_ids name feature_types feature_name", "name"
    row.writes_unpacked = row.is_folder = True
