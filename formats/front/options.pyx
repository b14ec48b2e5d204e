from sptstore.engine.base cimport SPT_COMPLEX128, SPT_ERROR_ARGUMENT, SPT_FLOAT64, SPT_INT64, SPT_OK, SPT_UINT64
from sptstore.engine.base.dtypes cimport is_complex, is_integral
from sptstore.engine.base.job cimport spti_fail
from sptstore.engine.base.text cimport Quote, spells_in_any_case, spti_quote
from sptstore.engine.transform.symmetry cimport (
    GENERAL, HERMITIAN, LOWER_SIDE, UNSTATED_SYMMETRY, UPPER_SIDE, spti_symmetry_name,
)


cdef extern const char* spti_field_name(Field field) noexcept nogil:
    cdef const char** names = ["real", "integer", "unsigned-integer", "complex", "pattern"]
    return names[<int>(field or REAL) - <int>REAL]


cdef extern const char* spti_dialect_name(Dialect dialect) noexcept nogil:
    cdef const char** names = ["frostt", "mlir", "parti", "sptensor"]
    return names[<int>(dialect or FROSTT) - <int>FROSTT]


cdef extern Field spti_field_named(Span name) noexcept nogil:
    cdef int field
    for field in range(<int>REAL, <int>PATTERN + 1):
        if spells_in_any_case(name, spti_field_name(<Field>field)):
            return <Field>field
    return REAL if spells_in_any_case(name, "float") or spells_in_any_case(name, "double") else UNSTATED_FIELD


cdef extern Symmetry spti_symmetry_named(Span name) noexcept nogil:
    cdef int symmetry
    for symmetry in range(<int>GENERAL, <int>HERMITIAN + 1):
        if spells_in_any_case(name, spti_symmetry_name(<Symmetry>symmetry)):
            return <Symmetry>symmetry
    return UNSTATED_SYMMETRY


cdef extern Dialect spti_dialect_named(Span name) noexcept nogil:
    cdef int dialect
    for dialect in range(<int>FROSTT, <int>SPTENSOR + 1):
        if spells_in_any_case(name, spti_dialect_name(<Dialect>dialect)):
            return <Dialect>dialect
    return UNSTATED_DIALECT


cdef spt_status require_known(Job* job, bint found, Span name, const char* option, const char* choices) noexcept nogil:
    cdef Quote quote
    if found or name.start == NULL:
        return SPT_OK
    return spti_fail(job, SPT_ERROR_ARGUMENT, "`%s` is %s, not %q", option, choices, spti_quote(&quote, name))


cdef extern spt_status spti_choose_field(Job* job, Span name, Field* field) noexcept nogil:
    field[0] = spti_field_named(name)
    return require_known(job, field[0], name, "field", "real, integer, unsigned-integer, complex or pattern")


cdef extern spt_status spti_choose_symmetry(Job* job, Span name, Symmetry* symmetry) noexcept nogil:
    symmetry[0] = spti_symmetry_named(name)
    return require_known(job, symmetry[0], name, "symmetry", "general, symmetric, skew-symmetric or hermitian")


cdef extern spt_status spti_choose_dialect(Job* job, Span name, Dialect* dialect) noexcept nogil:
    dialect[0] = spti_dialect_named(name)
    return require_known(job, dialect[0], name, "dialect", "frostt, mlir, parti or sptensor")


cdef extern spt_status spti_choose_side(Job* job, Span name, int* side) noexcept nogil:
    side[0] = LOWER_SIDE * spells_in_any_case(name, "lower") + UPPER_SIDE * spells_in_any_case(name, "upper")
    return require_known(job, side[0], name, "triangle", "lower or upper")


cdef extern spt_dtype spti_field_dtype(Field field) noexcept nogil:
    if field == INTEGER:
        return SPT_INT64
    if field == UNSIGNED_INTEGER:
        return SPT_UINT64
    return SPT_COMPLEX128 if field == COMPLEX else SPT_FLOAT64


cdef extern Field spti_dtype_field(spt_dtype dtype) noexcept nogil:
    if is_integral(dtype):
        return UNSIGNED_INTEGER if dtype == SPT_UINT64 else INTEGER
    return COMPLEX if is_complex(dtype) else REAL
