from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcmp, memcpy, memset

from formats cimport cell_count, wants_vector_path
from formats.front.file_format cimport FileFormat
from formats.front.options cimport (
    COMPLEX, FROM_ZERO, PATTERN, REAL, UNSTATED_FORMAT, Format, spti_field_dtype, spti_field_name,
)
from formats.front.registry cimport next_format, spti_check_format_options, spti_format
from formats.text.rows.comments cimport Annotation
from formats.text.rows.foreign cimport spti_refuse_octave
from formats.text.rows.header cimport BY_FORMAT, BY_SUFFIX, NO_EVIDENCE, RANK_OF_COLUMNS, UNDECLARED, Evidence
from formats.text.rows.lines cimport MAX_TOKENS
from formats.text.rows.prelude cimport spti_look_ahead, spti_prelude_open, spti_read_ahead
from formats.text.rows.row cimport RowFormat, row_width
from formats.text.table.survey cimport spti_survey_table
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_FLOAT64, SPT_NO_DTYPE, SPT_OK, spt_dtype
from sptstore.engine.base.dtypes cimport is_integral, part_dtype
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail, spti_fail_at
from sptstore.engine.base.stream cimport contents
from sptstore.engine.model.layout cimport spti_check_rank
from sptstore.engine.transform.symmetry cimport GENERAL, SKEW_SYMMETRIC, spti_symmetry_name


cdef void choose_format(const Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    cdef Evidence evidence
    while next_format(&row):
        evidence = (
            BY_FORMAT if row.number == options.format else BY_SUFFIX if row.number == options.suffix else NO_EVIDENCE)
        if row.rows.recognise:
            evidence = row.rows.recognise(prelude, options, evidence)
        if row.rows.read_header and evidence > header.evidence:
            header.format, header.evidence = row.number, evidence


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
    Job* job, const Annotation* annotation, const Options* options, Header* header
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


cdef spt_status read_own_header(Job* job, Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    if not (prelude.banner.number or prelude.annotation.line or options.dialect) and spti_refuse_octave(
        job, contents(&prelude.first_comments)
    ):
        return failure(job)
    choose_format(prelude, options, header)
    cdef FileFormat row = spti_format(header.format)
    if spti_check_format_options(job, options, &row, False) or row.rows.read_header(job, prelude, options, header):
        return failure(job)
    if options.dialect and not (header.dialect or prelude.banner.number):
        return spti_fail(job, SPT_ERROR_FORMAT, "`dialect` is for .tns files, and this is none; leave it out")
    return SPT_OK


# The values that an array file lists.
cdef int64_t array_count(const Header* header) noexcept nogil:
    cdef int64_t count = cell_count(header.sizes, header.rank)
    if header.symmetry == GENERAL or count == INT64_MAX:
        return count
    return (count - header.sizes[0]) // 2 + (0 if header.symmetry == SKEW_SYMMETRIC else header.sizes[0])


cdef spt_status apply_columns(Job* job, Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    cdef RowFormat* rows = &header.rows
    rows.picks.has_comments, rows.commas = not header.is_table, False
    if spti_survey_table(job, prelude, options.columns, &rows.picks):
        return failure(job)
    cdef int parts = row_width(rows) - rows.indices
    if header.rank == RANK_OF_COLUMNS:
        header.rank = max(rows.picks.count - parts, 0)
    cdef int indices = 0 if header.is_array else header.rank
    if rows.picks.count == indices + parts or (rows.may_lack_value and rows.picks.count == indices):
        return spti_check_rank(job, header.rank)
    spti_fail_at(
        job, 0, "`columns` has %d, but a row is %d indices and %d numbers for its value",
        rows.picks.count, indices, parts)
    if not 0 <= rows.picks.count - indices <= 2:
        return failure(job)
    parts = rows.picks.count - indices
    return spti_explain(
        job, "; set `field` to %s", spti_field_name(PATTERN if parts == 0 else REAL if parts == 1 else COMPLEX))


cdef spt_status check_symmetry(Job* job, const Header* header) noexcept nogil:
    if header.symmetry != GENERAL and (header.rank != 2 or header.sizes[0] != header.sizes[1]):
        return spti_fail_at(
            job, header.line, "only a square matrix can be %s; set `symmetry` to general, or give `shape`",
            spti_symmetry_name(header.symmetry))
    return SPT_OK


cdef void choose_value_type(const Annotation* annotation, const Options* options, RowFormat* rows) noexcept nogil:
    # The sptstore comment describes the last column.
    cdef bint is_described = not rows.picks.count or rows.picks.columns[rows.picks.count - 1] == rows.picks.width - 1
    cdef spt_dtype printed = part_dtype(annotation.dtype) if is_described else SPT_NO_DTYPE
    if not options.field and not options.columns.start:
        rows.dtype = annotation.dtype or rows.dtype
    rows.dtype = options.dtype or rows.dtype or spti_field_dtype(rows.field)
    if printed and is_integral(printed):
        printed = SPT_NO_DTYPE
    if printed and rows.field in (REAL, COMPLEX) and printed != part_dtype(rows.dtype):
        rows.precision = printed
    # A narrower type is a request to round.
    rows.keeps_integers = part_dtype(rows.dtype) == SPT_FLOAT64 and not (rows.states_field or options.field or printed)


cdef spt_status open_prelude(Job* job, Prelude* prelude, const Options* options) noexcept nogil:
    cdef Format named = options.format or options.suffix
    cdef bint has_columns = options.columns.start != NULL
    prelude.keeps_comment = options.keeps_comment
    prelude.has_marked_rows = spti_format(named).rows.has_text if named else has_columns and not options.dialect
    prelude.is_table = has_columns or prelude.has_marked_rows
    # A dialect's header takes three lines to tell from a table.
    return (
        spti_prelude_open(job, prelude) or spti_look_ahead(job, prelude, 3 if has_columns else 1)
        or spti_read_ahead(job, prelude))


cdef extern spt_status spti_read_header(
    Job* job, Prelude* prelude, const Options* options, Header* header
) noexcept nogil:
    cdef int number
    memset(header, 0, sizeof(Header))
    if open_prelude(job, prelude, options):
        return failure(job)
    for number in range(MAX_TOKENS):
        header.rows.picks.columns[number] = number
    header.count, header.line, header.side = UNDECLARED, prelude.lines[0].number, options.side
    if (
        read_own_header(job, prelude, options, header)
        or (apply_columns(job, prelude, options, header) if options.columns.start or header.is_table else SPT_OK)
        or apply_shape(job, &prelude.annotation, options, header) or check_symmetry(job, header)
    ):
        return failure(job)
    if header.is_array:
        header.count = array_count(header)
    elif options.given.skip_count_check:
        header.count = UNDECLARED
    header.notes_sides = header.may_be_triangle or header.may_list_mirrors or (
        options.is_streamed and header.symmetry != GENERAL and not header.is_array)
    header.base = options.base or header.base
    header.rows.base = header.base != FROM_ZERO
    header.rows.indices = 0 if header.is_array else header.rank
    if not header.rows.split:
        header.rows.first_width = header.rows.picks.count or prelude.lines[prelude.taken].tokens.count
    header.rows.vector = wants_vector_path()
    choose_value_type(&prelude.annotation, options, &header.rows)
    return SPT_OK
