from libc.string cimport memcpy, memset

from formats.numbers.digits cimport (
    LONGEST_NUMBER, NUMBER_ROOM, SHORT_LIMIT, Digits, Word, print_integer, print_real, print_unsigned, print_word,
    short_word, spti_print_digits, spti_shortest_digits,
)
from formats.options cimport COMPLEX, INTEGER, PATTERN, REAL, UNSIGNED_INTEGER, spti_field_dtype
from formats.rows.short_rows cimport spti_print_short_rows
from sptstore.engine.base cimport SPT_FLOAT64, STRIP
from sptstore.engine.base.array cimport Array, element
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.pipeline cimport MAX_SLOTS, Stages, spti_run_pipeline
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_reserve, spti_write
from sptstore.engine.build.dense cimport spti_dense_slots
from sptstore.engine.model.layout cimport has_padding
from sptstore.engine.model.traverse cimport STRIP_COORDINATES, spti_next_strip, strip_capacity
from sptstore.engine.platform.compiler cimport store_result
from sptstore.engine.values.number cimport Number, spti_load_number, spti_store_number


cdef enum:
    PIECE_SIZE = 1 << 20  # room for one piece of text, of which ordinary rows use a third


cdef bint next_cells(const Tensor* tensor, int64_t* cursor, int64_t end, Strip* strip) noexcept nogil:
    cdef int64_t i, cell
    cdef int dimension
    strip.count = min(strip_capacity(tensor.layout.ndim), end - cursor[0])
    for i in range(strip.count):
        cell = cursor[0] + i
        for dimension in range(tensor.layout.ndim):
            strip_column(strip, dimension)[i] = cell % tensor.shape[dimension]
            cell //= tensor.shape[dimension]
    spti_dense_slots(tensor, strip, strip.slots)
    cursor[0] += strip.count
    return strip.count > 0


cdef inline bint next_rows(const RowStyle* style, int64_t* cursor, int64_t end, Strip* strip) noexcept nogil:
    if style.is_array:
        return next_cells(style.tensor, cursor, end, strip)
    # A scalar's row is its value alone, and is kept so that a zero keeps its sign.
    return spti_next_strip(style.tensor, cursor, end, style.indices > 0 and has_padding(&style.tensor.layout), strip)


cdef struct Piece:
    int64_t begin
    int64_t end
    Bytes text


cdef struct Printing:
    Job* job
    const RowStyle* style
    Stream* stream
    int64_t row_size  # at most
    int64_t cursor
    Piece pieces[MAX_SLOTS]


cdef char* print_value(char* out, const RowStyle* style, const char* stored) noexcept nogil:
    cdef Number value = spti_load_number(style.tensor.dtype, stored)
    cdef int64_t whole = 0
    if not value.is_integer and style.field in (INTEGER, UNSIGNED_INTEGER):
        spti_store_number(spti_field_dtype(style.field), <char*>&whole, value)
        value = spti_load_number(spti_field_dtype(style.field), <char*>&whole)
    if value.is_integer:
        out = print_integer(out, value.negative, value.magnitude)
    else:
        out = print_real(out, value.real, style.precision, style.marks_reals)
    if style.field != COMPLEX:
        return out
    out[0] = c' '
    return print_real(out + 1, value.imag, style.precision, False)


# Working out a column's digits is a loop of independent steps, so it is done ahead of the rows,
# where each step must wait for the length of the one before.
cdef struct Prepared:
    Word indices[STRIP_COORDINATES]
    Digits reals[STRIP]


cdef extern from "vector.h" nogil:
    char* widest "SPTI_WIDEST"(
        char* (*function)(char*, RowStyle, const Strip*, Prepared*) noexcept nogil,
        char*, RowStyle, const Strip*, Prepared*)


cdef char* print_rows(char* out, RowStyle style, const Strip* strip, Prepared* prepared) noexcept nogil:
    cdef int dimension, _dimension, ndim = min(style.indices, style.tensor.layout.ndim)
    cdef bint doubles = style.tensor.dtype == SPT_FLOAT64 and style.field == REAL
    cdef Array values = style.tensor.values
    cdef double reals[STRIP]
    cdef Word word
    cdef int64_t i, place, count = strip.count
    for i in range(ndim * count):
        word = short_word(strip.coordinates[i] + 1)
        store_result(&prepared.indices[i].text, word.text)
        store_result(&prepared.indices[i].length, word.length)
    if doubles:
        for i in range(count):
            reals[i] = (<const double*>element(&values, strip.slots[i]))[0]
        spti_shortest_digits(reals, count, SPT_FLOAT64, prepared.reals)
    for i in range(count):
        if not is_written(style.symmetry, strip, i):
            continue
        for dimension in range(ndim):
            place = dimension * count + i
            if strip.coordinates[place] < SHORT_LIMIT - 1:
                out = print_word(out, prepared.indices[place]) + 1
            else:
                out = print_unsigned(out, strip.coordinates[place] + 1) + 1
            out[-1] = c' '
        for _dimension in range(ndim, style.indices):
            memcpy(out, b"1 ", 2)
            out += 2
        if doubles:
            out = spti_print_digits(out, &prepared.reals[i], style.marks_reals) + 1
        elif style.field != PATTERN:
            out = print_value(out, &style, element(&values, strip.slots[i])) + 1
        out[-1] = c'\n'
    return out


cdef spt_status assign_piece(void* context, int slot, bint* filled) noexcept nogil:
    cdef Printing* printing = <Printing*>context
    cdef Piece* piece = &printing.pieces[slot]
    piece.begin = printing.cursor
    piece.end = min(piece.begin + PIECE_SIZE // printing.row_size, printing.style.tensor.values.length)
    printing.cursor = piece.end
    piece.text.length = 0
    filled[0] = piece.begin < piece.end
    return spti_bytes_reserve(printing.job, &piece.text, (piece.end - piece.begin) * printing.row_size + NUMBER_ROOM)


cdef void format_piece(void* context, int slot) noexcept nogil:
    cdef Printing* printing = <Printing*>context
    cdef Piece* piece = &printing.pieces[slot]
    cdef char* out = piece.text.buffer.data
    cdef char* end
    cdef int64_t i, cursor = piece.begin
    cdef Strip strip
    cdef Prepared prepared
    while next_rows(printing.style, &cursor, piece.end, &strip):
        # Printing adds 1 to every coordinate.
        for i in range(printing.style.is_from_zero * printing.style.indices * strip.count):
            strip.coordinates[i] -= 1
        end = spti_print_short_rows(out, printing.style, &strip)
        out = end if end else widest(print_rows, out, printing.style[0], &strip, &prepared)
    piece.text.length = out - piece.text.buffer.data


cdef spt_status write_piece(void* context, int slot) noexcept nogil:
    cdef Printing* printing = <Printing*>context
    if not printing.style.is_piece:
        printing.job.done, printing.job.total = printing.pieces[slot].end, printing.style.tensor.values.length
    return spti_write(printing.job, printing.stream, contents(&printing.pieces[slot].text))


cdef extern spt_status spti_write_rows(Job* job, const RowStyle* style, Stream* stream) noexcept nogil:
    cdef Printing printing
    cdef Stages stages
    cdef int slot
    memset(&printing, 0, sizeof(printing))
    printing.job, printing.style, printing.stream = job, style, stream
    printing.row_size = (style.indices + 1 + (style.field == COMPLEX)) * (LONGEST_NUMBER + 1)
    stages.produce, stages.work, stages.consume, stages.context = assign_piece, format_piece, write_piece, &printing
    cdef spt_status status = spti_run_pipeline(job, stages)
    for slot in range(MAX_SLOTS):
        spti_buffer_release(printing.pieces[slot].text.buffer)
    return status
