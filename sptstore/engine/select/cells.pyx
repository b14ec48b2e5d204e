from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_MAX_RANK
from sptstore.engine.base.array cimport Array, spti_copy_elements, spti_gather_elements, tail
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.parallel cimport NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport deliver
from sptstore.engine.pack.dense cimport spti_dense_unfilled
from sptstore.engine.pack.widths cimport spti_finish_arrays
from sptstore.engine.select.selection cimport Pick, picked, spti_selected_layout, spti_selected_shape, whole_pick
from sptstore.engine.transform.copies cimport COPY_GRAIN


# A level of the result, or several that step evenly through the source. Place i is `stride` * picked(i) slots in.
cdef struct Axis:
    Pick pick
    int64_t stride


cdef struct Cells:
    Array source  # from the cell where every axis adds 0
    Array target
    int count
    Axis axes[SPT_MAX_RANK + 1]


cdef void add_axis(Cells* cells, Pick pick, int64_t stride) noexcept nogil:
    cdef Axis* last = &cells.axes[cells.count - 1]
    if pick.list == NULL:
        cells.source = tail(&cells.source, pick.start * stride)
        pick, stride = whole_pick(pick.count), stride * pick.step
        if pick.count == 1:
            return
    if last.pick.count == 1:
        last.pick, last.stride = pick, stride
    elif pick.list == NULL and last.pick.list == NULL and last.stride == pick.count * stride:
        last.pick, last.stride = whole_pick(last.pick.count * pick.count), stride
    else:
        last[1].pick, last[1].stride = pick, stride
        cells.count += 1


cdef void plan_axes(
    Cells* cells, const Tensor* tensor, const Selection* selection, const Layout* layout
) noexcept nogil:
    cdef int64_t strides[SPT_MAX_RANK]
    cdef int64_t stride = 1
    cdef int level, dimension
    for level in range(tensor.layout.levels - 1, -1, -1):
        strides[tensor.layout.order[level]] = stride
        stride *= tensor.levels[level].size
    cells.source, cells.count = tail(&tensor.values, 0), 1
    cells.axes[0].pick, cells.axes[0].stride = whole_pick(1), 1
    for level in range(selection.ndim):
        # A result that lost a dimension has the others in order.
        dimension = layout.order[level] if layout.ndim == selection.ndim else level
        add_axis(cells, selection.picks[dimension], strides[dimension])


cdef int64_t copy_cells(void* context, Range part) noexcept nogil:
    cdef Cells* cells = <Cells*>context
    cdef const Axis* inner = &cells.axes[cells.count - 1]
    cdef const Axis* axis
    cdef int64_t row, place, slot, count, cell = part.begin
    cdef Array source, target
    cdef int number
    while cell < part.end:
        row, place, slot = cell // inner.pick.count, cell % inner.pick.count, 0
        for number in range(cells.count - 2, -1, -1):
            axis = &cells.axes[number]
            slot += picked(&axis.pick, row % axis.pick.count) * axis.stride
            row //= axis.pick.count
        source, target = tail(&cells.source, slot), tail(&cells.target, cell)
        source.stride *= inner.stride
        count = min(inner.pick.count - place, part.end - cell)
        if inner.pick.list:
            spti_gather_elements(&target, &source, inner.pick.list + place, count)
        else:
            source = tail(&source, place)
            spti_copy_elements(&target, &source, count)
        cell += count
    return NO_FAULT


cdef extern spt_status spti_select_cells(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    cdef Layout layout
    cdef Cells cells
    spti_selected_shape(selection, shape)
    spti_selected_layout(selection, &tensor.layout, &layout)
    cdef Tensor* result = spti_dense_unfilled(job, shape, &layout, tensor.dtype)
    if result == NULL:
        return failure(job)
    cells.target = result.values
    plan_axes(&cells, tensor, selection, &layout)
    cdef spt_status status = spti_for_ranges(job, result.values.length, COPY_GRAIN, copy_cells, &cells, NULL)
    return deliver(status or spti_finish_arrays(job, result), result, out)
