from libc.string cimport memcmp, memcpy, memset

from formats.mtx.header cimport spti_finish_mtx_header, spti_read_mtx_header
from formats.options cimport FROM_ZERO, MTX, TNS, UNSTATED_FORMAT, Format, spti_field_dtype
from formats.rows.comments cimport Annotation
from formats.rows.prelude cimport spti_prelude_open
from formats.tns.header cimport spti_read_tns_header
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_fail_at
from sptstore.engine.base.text cimport spells_in_any_case


cdef extern from "vector.h" nogil:
    bint wants_vector_path "spti_wants_vectors"()


cdef const char* expected_name(const ReadOptions* options) noexcept nogil:
    if (options.format or options.suffix) == MTX:
        return "MatrixMarket"
    if (options.format or options.suffix) == TNS:
        return ".tns"
    return "MatrixMarket or .tns"


cdef Format choose_format(const Prelude* prelude, const ReadOptions* options) noexcept nogil:
    if options.format == MTX or (prelude.banner.number and not options.dialect):
        return MTX
    if options.format == TNS or options.dialect:
        return TNS
    if prelude.held and spells_in_any_case(prelude.lines[0].tokens.items[0], "sptensor"):
        return TNS
    if options.suffix == UNSTATED_FORMAT and (options.field or options.symmetry):
        return MTX
    return options.suffix or TNS


# A shape may leave out trailing sizes of 1.
cdef bint suits_rank(const Header* header, int ndim) noexcept nogil:
    cdef int dimension
    for dimension in range(ndim, header.rank):
        if not header.has_sizes or header.sizes[dimension] != 1:
            return False
    return ndim <= header.rank


cdef void take_shape(Header* header, const int64_t* shape, int ndim) noexcept nogil:
    memcpy(header.sizes, shape, ndim * sizeof(int64_t))
    header.has_sizes, header.ndim = True, ndim


cdef spt_status apply_shape(
    Job* job, const Annotation* annotation, const ReadOptions* options, Header* header
) noexcept nogil:
    header.ndim = header.rank
    if options.has_shape:
        if not suits_rank(header, options.ndim):
            return spti_fail_at(
                job, header.line, "the file has rank %d, but `shape` has rank %d", header.rank, options.ndim)
        take_shape(header, options.shape, options.ndim)
    elif annotation.has_shape:
        if not suits_rank(header, annotation.ndim) or (
            header.has_sizes and memcmp(header.sizes, annotation.shape, annotation.ndim * sizeof(int64_t))
        ):
            return spti_fail_at(
                job, annotation.line, "the sptstore comment's shape is not the file's; remove it, or give `shape`")
        take_shape(header, annotation.shape, annotation.ndim)
    return SPT_OK


cdef extern spt_status spti_read_header(
    Job* job, Prelude* prelude, const ReadOptions* options, Header* header
) noexcept nogil:
    memset(header, 0, sizeof(Header))
    prelude.keeps_comment = options.keeps_comment
    if spti_prelude_open(job, prelude, expected_name(options)):
        return failure(job)
    header.count, header.line = UNDECLARED, prelude.lines[0].number
    header.rows.format = choose_format(prelude, options)
    if header.rows.format == MTX:
        if (
            spti_read_mtx_header(job, prelude, options, header)
            or apply_shape(job, &prelude.annotation, options, header) or spti_finish_mtx_header(job, header)
        ):
            return failure(job)
    elif options.field or options.symmetry:
        return spti_fail(job, SPT_ERROR_FORMAT, "`field` and `symmetry` are for MatrixMarket, and this is a .tns file")
    elif spti_read_tns_header(job, prelude, options, header) or apply_shape(job, &prelude.annotation, options, header):
        return failure(job)

    header.base = options.base or header.base
    header.rows.base = header.base != FROM_ZERO
    header.rows.indices = 0 if header.is_array else header.rank
    header.rows.vector = wants_vector_path()
    if not options.field:
        header.rows.dtype = prelude.annotation.dtype or header.rows.dtype
    header.rows.dtype = options.dtype or header.rows.dtype or spti_field_dtype(header.rows.field)
    return SPT_OK
