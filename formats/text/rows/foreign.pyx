from libc.stdint cimport int64_t

from formats.front.containers cimport has_at
from formats.text.rb.header cimport spti_starts_rb
from formats.text.rows.lines cimport Tokens, spti_split, take_line, trimmed, without_comment
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport spti_explain, spti_fail_at
from sptstore.engine.base.text cimport is_digit, span_between, span_length, spells, starts_in_any_case, starts_with


cdef enum:
    HEAD_SIZE = 4096  # bytes in which a word is looked for


cdef bint is_wide_text(Span text) noexcept nogil:
    if starts_with(text, b"\xff\xfe") or starts_with(text, b"\xfe\xff") or has_at(text, 0, b"\0\0\xfe\xff", 4):
        return True
    # Without a byte order mark, ASCII in UTF-16 has a NUL for every other byte.
    return span_length(text) >= 4 and (
        (text.start[0] == 0) == (text.start[2] == 0) != (text.start[1] == 0) == (text.start[3] == 0))


# The number of the class of matrices or of vectors, as a big-endian integer of four bytes or of eight.
cdef extern bint spti_starts_petsc(Span start) noexcept nogil:
    cdef int64_t offset = 4 if has_at(start, 0, b"\0\0\0\0", 4) else 0
    return has_at(start, offset, b"\0\x12\x7b\x50", 4) or has_at(start, offset, b"\0\x12\x7b\x4e", 4)


cdef bint is_markup(Span text) noexcept nogil:
    cdef Span line = trimmed(take_line(&text))
    while span_length(line) == 0 and span_length(text):
        line = trimmed(take_line(&text))
    return starts_in_any_case(line, "<!doctype") or starts_in_any_case(line, "<html") or starts_with(line, "<?xml")


cdef bint contains(Span text, const char* word) noexcept nogil:
    while span_length(text) and not starts_with(text, word):
        text.start += 1
    return span_length(text) > 0


# The sizes and the count with commas between them, and then a line of row pointers with none.
cdef bint is_smtx(Span text) noexcept nogil:
    cdef Tokens sizes, pointers
    cdef Span first = take_line(&text), second = take_line(&text)
    spti_split(first, True, &sizes)
    spti_split(second, False, &pointers)
    return (
        sizes.count == 3 and span_length(sizes.items[0]) and is_digit(sizes.items[0].start[0])
        and pointers.count > 1 and spells(pointers.items[0], "0") and not contains(second, ","))


# The first line alone could be a row of titles.
cdef bint is_feature_list(Span text) noexcept nogil:
    cdef const char* kind = "\tGene Expression"
    cdef Span first = without_comment(take_line(&text)), second = without_comment(take_line(&text))
    return contains(first, kind) and (contains(second, kind) or span_length(second) + span_length(text) == 0)


cdef const char* foreign_kind(Span start, bint is_free_text) noexcept nogil:
    cdef Span head = span_between(start.start, start.start + min(span_length(start), <int64_t>HEAD_SIZE))
    # A tar header has its magic word after 257 bytes of name, owner, size and link.
    if has_at(start, 257, b"ustar\0", 6) or has_at(start, 257, b"ustar  \0", 8):
        return "a tar archive; unpack it first"
    if starts_with(start, b"PK\x03\x04") or starts_with(start, b"\x93NUMPY"):
        return "a zip archive or NumPy's; set `format` to npz"
    if starts_with(start, b"\x1f\x8b"):
        return "gzip data; decompress it first"
    if starts_with(start, b"\x89HDF"):
        return "an HDF5 file; set `format` to hdf5"
    if starts_with(start, "MATLAB "):
        return "a MATLAB file; leave `format` out"
    if starts_with(start, "PAR1") or starts_with(start, "ARROW1"):
        return "a Parquet or Arrow table; read it with pyarrow, and pass its columns to Tensor.from_coo"
    if has_at(start, 0, b"X\n\0\0\0", 5) or starts_with(start, "RDX"):
        return "one of R's; write the matrix there with Matrix::writeMM"
    if starts_with(trimmed(start), "{") and (
        contains(head, "Biological Observation Matrix") or contains(head, '"matrix_element_type"')
    ):
        return "a BIOM table in JSON; make it HDF5 with biom convert --to-hdf5"
    if not is_free_text and is_feature_list(head):
        return "10x's features.tsv, which names the rows of a matrix; load the folder that has it"
    if not is_free_text and is_smtx(start):
        return "a DLMC .smtx file, which is not read; its second and third lines are the level arrays of a csr tensor"
    if starts_with(start, b"ML\xefR"):
        return "MLIR bytecode; print it as text with mlir-opt model.mlirbc -o model.mlir"
    if spti_starts_petsc(start):
        return "one of PETSc's binary files; read it with PetscBinaryIO or petsc4py, and pass the matrix to as_tensor"
    if is_wide_text(start):
        return "UTF-16 or UTF-32 text; save it as UTF-8 or ASCII"
    if is_markup(start):
        return "an HTML or XML page, perhaps from a failed download"
    if starts_with(start, "version https://git-lfs"):
        return "a Git LFS pointer; fetch the file with git lfs pull"
    if spti_starts_rb(start):
        return "a Harwell-Boeing or Rutherford-Boeing file; set `format` to rb"
    return NULL


cdef extern spt_status spti_refuse_foreign(
    Job* job, Span start, const char* expected, bint is_free_text
) noexcept nogil:
    cdef const char* kind = foreign_kind(start, is_free_text)
    if kind == NULL:
        return SPT_OK
    spti_fail_at(job, 1, "this is not %s but ", expected)
    return spti_explain(job, kind)


# A variable starts with its name and its type, and an array goes on with its sizes.
cdef extern spt_status spti_refuse_octave(Job* job, Span comments) noexcept nogil:
    cdef Span line, before = span_between(NULL, NULL)
    while span_length(comments):
        line = take_line(&comments)
        if starts_with(before, "# name: ") and starts_with(line, "# type: ") and (
            spells(line, "# type: scalar") or starts_with(comments, "# nnz: ") or starts_with(comments, "# rows: ")
            or starts_with(comments, "# ndims: ") or starts_with(comments, "# elements: ")
        ):
            return spti_fail_at(job, 1, "this is Octave's text format, which is not read; save it there with save -v7")
        before = line
    return SPT_OK
