from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset

from formats.front.options cimport spti_dtype_field
from formats.text.rows.plan cimport Plan, spti_plan_begin
from formats.text.rows.verify cimport spti_plan_field, spti_plan_symmetry
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.array cimport element
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.layout cimport Layout, has_padding, spti_same_levels
from sptstore.engine.model.tensor cimport spti_tensor_release
from sptstore.engine.stream.pieces cimport dtype_of, spti_change_layout, spti_load_pieces, spti_prove_claims
from sptstore.engine.stream.sides cimport spti_keep_side_of_pieces
from sptstore.engine.transform.symmetry cimport GENERAL, LOWER_SIDE, UNSTATED_SYMMETRY
from sptstore.engine.values.number cimport Number, integer_number, is_zero, spti_load_number, spti_numbers_equal


cdef extern bint spti_is_pattern(const Array* values, bint is_padded) noexcept nogil:
    cdef int64_t i, distinct = values.length
    cdef Number value
    # Values that each equal the next are all the first one.
    if distinct > 1 and values.stride == values.size:
        if memcmp(values.data, element(values, 1), (values.length - 1) * values.size) == 0:
            distinct = 1
    for i in range(distinct):
        value = spti_load_number(values.dtype, element(values, i))
        if not (spti_numbers_equal(value, integer_number(False, 1)) or (is_padded and is_zero(value))):
            return False
    return True


# Makes the checks that the writer of MatrixMarket does, so that both refuse the same tensors in the same words.
cdef spt_status verify(Pieces* tensor, Field field, Symmetry symmetry) noexcept nogil:
    cdef Plan plan
    if spti_load_pieces(tensor) or spti_prove_claims(tensor):
        return failure(tensor.job)
    cdef Layout layout = tensor.layout
    cdef spt_status status = spti_plan_begin(tensor.job, &plan, tensor)
    status = status or spti_plan_symmetry(&plan, symmetry or GENERAL)
    if field:
        status = status or spti_plan_field(&plan, field, False, "the field %s", "leave `field` out")
    spti_tensor_release(plan.lister.outline)
    # The passes may have left the entries as a list.
    return status if status or spti_same_levels(&tensor.layout, &layout) else spti_change_layout(tensor, &layout)


cdef inline Symmetry unless_general(Symmetry symmetry) noexcept nogil:
    return UNSTATED_SYMMETRY if symmetry == GENERAL else symmetry


cdef extern spt_status spti_choose_banner(const Options* options, Pieces* tensor, Banner* banner) noexcept nogil:
    cdef Field natural = spti_dtype_field(dtype_of(tensor))
    cdef Symmetry stated = unless_general(options.symmetry)
    memset(banner, 0, sizeof(Banner))
    banner.symmetry = unless_general(options.symmetry or options.source_symmetry)
    if banner.symmetry or (options.field or options.source_field or natural) != natural:
        banner.field = options.field or options.source_field or natural
    if (options.field or (stated and stated != tensor.symmetry)) and verify(tensor, options.field, stated):
        return failure(tensor.job)
    # Padding would take the place of the mirrors.
    banner.is_triangle = stated and not has_padding(&tensor.layout)
    return spti_keep_side_of_pieces(tensor, LOWER_SIDE) if banner.is_triangle else SPT_OK
