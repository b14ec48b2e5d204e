from libc.stdint cimport int64_t
from libc.string cimport memcpy

from formats.front.options cimport (
    FROM_ONE, FROM_ZERO, UNSTATED_BASE, Base, Format, spti_choose_dialect, spti_choose_field, spti_choose_side,
    spti_choose_symmetry,
)
from formats.front.registry cimport spti_format_named, spti_list_formats
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_FROM_ONE, SPT_FROM_ZERO, SPT_OK
from sptstore.engine.base.job cimport spti_fail
from sptstore.engine.base.text cimport Quote, Span, clear_text, spti_append, spti_quote, text_of


cdef spt_status choose_format(Job* job, Span name, Format* format) noexcept nogil:
    cdef Text written, only_read
    format[0] = spti_format_named(name)
    if format[0] or name.start == NULL:
        return SPT_OK
    cdef Quote quote
    return spti_fail(
        job, SPT_ERROR_ARGUMENT, "`format` is one of %s, or for reading also %s, not %q",
        spti_list_formats(&written, True), spti_list_formats(&only_read, False), spti_quote(&quote, name))


cdef spt_status choose_base(Job* job, const spt_options* given, Base* base) noexcept nogil:
    cdef int stated = (<const int*>&given.index_base)[0]  # C lets an enum hold any int, and C++ does not.
    base[0] = FROM_ZERO if stated == <int>SPT_FROM_ZERO else FROM_ONE if stated == <int>SPT_FROM_ONE else UNSTATED_BASE
    if stated and not base[0]:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`index_base` is %d, which is not an spt_index_base", stated)
    return SPT_OK


cdef extern spt_status spti_check_options(Job* job, const spt_options* given, Options* options) noexcept nogil:
    options.given, options.dtype = given[0], given.dtype
    options.key, options.columns = text_of(given.key), text_of(given.columns)
    options.comment, options.element_type = text_of(given.comment), text_of(given.element_type)
    if given.shape:
        options.has_shape, options.ndim = True, given.ndim
        memcpy(options.shape, given.shape, given.ndim * sizeof(int64_t))
    return (
        choose_format(job, text_of(given.format), &options.format)
        or spti_choose_field(job, text_of(given.field), &options.field)
        or spti_choose_symmetry(job, text_of(given.symmetry), &options.symmetry)
        or spti_choose_dialect(job, text_of(given.dialect), &options.dialect)
        or spti_choose_side(job, text_of(given.triangle), &options.side)
        or choose_base(job, given, &options.base)
    )


cdef bint is_set(const spt_options* given, const Member* member) noexcept nogil:
    cdef size_t offset
    for offset in range(member.offset, member.offset + member.size):
        if (<const char*>given)[offset]:
            return True
    return False


cdef extern const char* spti_list_given(Text* text, const Options* options) noexcept nogil:
    cdef const Member* member = spti_members
    clear_text(text)
    while member.name:
        if is_set(&options.given, member):
            spti_append(text, "%s ", member.name)
        member += 1
    if options.python_options:
        spti_append(text, "%s", options.python_options)
    return text.data
