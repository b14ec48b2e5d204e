cimport cython

from sptstore.engine.select cimport selection as engine


@cython.final
cdef class Selection:
    cdef engine.Selection value  # borrows its lists from `items`
    cdef readonly tuple items
    cdef readonly tuple source_shape
    cdef object key  # what stood between brackets, or None


# None gives NULL, which the engine takes for the whole tensor.
cdef inline const engine.Selection* engine_selection(Selection selection) noexcept:
    if selection is None:
        return NULL
    return &selection.value
