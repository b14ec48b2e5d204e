from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_MAX_RANK, SPT_OK, ceil_div
from sptstore.engine.base.array cimport Array, spti_array_copy, spti_copy_elements, tail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges


cdef enum:
    BAND = 64             # cache lines of the source that a tile reads side by side
    TILE_CELLS = 1 << 15
    SHORTEST_LINE = 16    # cells that pay for a call


# One of the target's levels, or several that follow one another in the source too. Its steps are in cells.
cdef struct Side:
    int64_t extent
    int64_t in_tile
    int64_t source_step
    int64_t target_step


cdef struct Transposition:
    const Array* source
    const Array* target
    int count
    int along, across  # the sides of a tile; each of the others has one cell in it
    Side sides[SPT_MAX_RANK]


# Lists the sides from the target's innermost on.
cdef void list_sides(Transposition* turn, const Tensor* target, const Tensor* source) noexcept nogil:
    cdef int64_t source_steps[SPT_MAX_RANK]
    cdef int64_t extent, source_step, step = 1
    cdef Side* last = NULL
    cdef int level
    for level in range(source.layout.levels - 1, -1, -1):
        source_steps[source.layout.order[level]] = step
        step *= source.levels[level].size
    step, turn.count = 1, 0
    for level in range(target.layout.levels - 1, -1, -1):
        extent, source_step = target.levels[level].size, source_steps[target.layout.order[level]]
        if last and source_step == last.source_step * last.extent:
            last.extent *= extent
        elif extent > 1:
            last = &turn.sides[turn.count]
            last[0] = Side(extent=extent, in_tile=1, source_step=source_step, target_step=step)
            turn.count += 1
        step *= extent


# A tile spans the target's innermost side, and of the others the one that is innermost in the source.
cdef void shape_tile(Transposition* turn) noexcept nogil:
    cdef int side, other = 1
    for side in range(2, turn.count):
        if turn.sides[side].source_step < turn.sides[other].source_step:
            other = side
    cdef Side* first = &turn.sides[0]
    cdef Side* second = &turn.sides[other]
    first.in_tile = min(first.extent, <int64_t>(TILE_CELLS if first.source_step == 1 else BAND))
    second.in_tile = min(second.extent, TILE_CELLS // max(first.in_tile, <int64_t>BAND))
    turn.along = 0 if first.in_tile >= min(second.in_tile, <int64_t>SHORTEST_LINE) else other
    turn.across = other - turn.along


cdef void transpose_tile(const Transposition* turn, int64_t tile) noexcept nogil:
    cdef const Side* side
    cdef int64_t lengths[SPT_MAX_RANK]
    cdef int64_t line, tiles, corner, source_cell = 0, target_cell = 0
    cdef Array source, target
    cdef int number
    for number in range(turn.count):
        side = &turn.sides[number]
        tiles = ceil_div(side.extent, side.in_tile)
        corner, tile = tile % tiles * side.in_tile, tile // tiles
        lengths[number] = min(side.in_tile, side.extent - corner)
        source_cell += corner * side.source_step
        target_cell += corner * side.target_step
    side = &turn.sides[turn.across]
    for line in range(lengths[turn.across]):
        source = tail(turn.source, source_cell + line * side.source_step)
        target = tail(turn.target, target_cell + line * side.target_step)
        source.stride *= turn.sides[turn.along].source_step
        target.stride *= turn.sides[turn.along].target_step
        spti_copy_elements(&target, &source, lengths[turn.along])


cdef int64_t transpose_tiles(void* context, Range part) noexcept nogil:
    cdef int64_t tile
    for tile in range(part.begin, part.end):
        transpose_tile(<Transposition*>context, tile)
    return NO_FAULT


cdef extern spt_status spti_transpose_cells(Job* job, Tensor* target, const Tensor* source) noexcept nogil:
    cdef Transposition turn
    cdef int64_t tiles = 1
    cdef int side
    if source.values.length == 0:
        return SPT_OK
    turn.source, turn.target = &source.values, &target.values
    list_sides(&turn, target, source)
    if turn.count < 2:
        return spti_array_copy(job, turn.target, turn.source)
    shape_tile(&turn)
    for side in range(turn.count):
        tiles *= ceil_div(turn.sides[side].extent, turn.sides[side].in_tile)
    return spti_for_ranges(job, tiles, 4 * GRAIN // (source.values.length // tiles), transpose_tiles, &turn, NULL)
