from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, memset

from formats.mlir.blob cimport spti_print_blob
from formats.mlir.element cimport STRINGS, Element
from formats.mlir.literal cimport BLOB, DENSE_LITERAL, LISTS, RESOURCE, USUAL_NOTATION, spti_container_name, string_at
from formats.mlir.scalar_printer cimport PART_ROOM, spti_print_part, spti_print_string
from formats.text.numbers.digits cimport LONGEST_NUMBER, print_unsigned
from formats.text.rows.lines cimport CHUNK_SIZE
from sptstore.engine.base cimport SPT_OK, STRIP
from sptstore.engine.base.job cimport failure, spti_poll, spti_require_memory
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_bytes_reserve, spti_write
from sptstore.engine.base.text cimport Span, Text, clear_text, is_same_text, span_length, span_of, spti_append


cdef enum:
    MOST_LISTED = 100  # numbers; more are a blob


cdef struct Printer:
    Job* job
    const Literal* literal
    Notation notation
    Bytes* text
    Stream* stream


# Where to write up to `size` bytes, or NULL.
cdef char* room(Printer* printer, int64_t size) noexcept nogil:
    cdef Bytes* text = printer.text
    if printer.stream and text.length >= CHUNK_SIZE:
        if spti_write(printer.job, printer.stream, contents(text)):
            return NULL
        text.length = 0
    if printer.stream == NULL and spti_require_memory(printer.job, text.length, "the literal's text"):
        return NULL
    if spti_poll(printer.job, False) or spti_bytes_reserve(printer.job, text, size):
        return NULL
    return text.buffer.data + text.length


cdef inline spt_status wrote(Printer* printer, const char* end) noexcept nogil:
    printer.text.length = end - printer.text.buffer.data
    return SPT_OK


cdef inline spt_status put(Printer* printer, const char* text) noexcept nogil:
    return spti_bytes_append(printer.job, printer.text, span_of(text))


cdef inline char* print_marks(char* out, char mark, int count) noexcept nogil:
    memset(out, mark, count)
    return out + count


cdef inline char* print_comma(char* out, bint wanted) noexcept nogil:
    memcpy(out, b", ", 2)
    return out + 2 * wanted


cdef char* print_value(char* out, const Literal* literal, int64_t index) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef const char* value = literal.values.data + index * literal.values.size
    if element.kind == STRINGS:
        return spti_print_string(out, string_at(literal, index))
    if not element.is_complex:
        return spti_print_part(out, element, value)
    out = spti_print_part(print_marks(out, c'(', 1), element, value)
    out = spti_print_part(print_marks(out, c',', 1), element, value + element.part_size)
    return print_marks(out, c')', 1)


# How many of the innermost lists start at value `index`.
cdef int lists_starting(const int64_t* shape, int ndim, int64_t index) noexcept nogil:
    cdef int count = 0
    while count < ndim and index % shape[ndim - 1 - count] == 0:
        index //= shape[ndim - 1 - count]
        count += 1
    return count


# Rank 0 gives the first value alone.
cdef spt_status print_lists(Printer* printer, const int64_t* shape, int ndim) noexcept nogil:
    cdef const Literal* literal = printer.literal
    cdef int64_t i, length = 0
    cdef int64_t count = literal.count if ndim else 1
    cdef char* out
    for i in range(count):
        if literal.element.kind == STRINGS:
            length = span_length(string_at(literal, i))
        out = room(printer, 2 * PART_ROOM + 2 * ndim + 3 * length)
        if out == NULL:
            return failure(printer.job)
        out = print_marks(print_comma(out, i > 0), c'[', lists_starting(shape, ndim, i))
        wrote(printer, print_marks(print_value(out, literal, i), c']', lists_starting(shape, ndim, i + 1)))
    return SPT_OK


cdef spt_status print_blob(Printer* printer, bint packs_bits) noexcept nogil:
    cdef const Literal* literal = printer.literal
    cdef int64_t count, start = 0
    cdef char* out
    while start < literal.count:
        count = min(literal.count - start, 8 * STRIP)
        out = room(printer, 2 * count * literal.values.size)
        if out == NULL:
            return failure(printer.job)
        wrote(printer, spti_print_blob(out, literal, start, count, packs_bits))
        start += count
        printer.job.done += count
    return SPT_OK


cdef bint values_are_equal(const Literal* literal) noexcept nogil:
    cdef int64_t i, size = literal.values.size
    cdef Span first
    if literal.element.kind != STRINGS:
        return memcmp(literal.values.data, literal.values.data + size, (literal.values.length - 1) * size) == 0
    first = string_at(literal, 0)
    for i in range(1, literal.values.length):
        if not is_same_text(string_at(literal, i), first):
            return False
    return True


cdef spt_status print_values(Printer* printer, const int64_t* shape, int ndim) noexcept nogil:
    cdef const Literal* literal = printer.literal
    cdef Notation notation = printer.notation
    if notation == USUAL_NOTATION:
        if values_are_equal(literal):
            return print_lists(printer, shape, 0)
        notation = LISTS if literal.count <= MOST_LISTED or literal.element.kind == STRINGS else BLOB
    if notation == LISTS:
        return print_lists(printer, shape, ndim)
    if notation == RESOURCE:
        return print_blob(printer, False)
    return put(printer, '"0x') or print_blob(printer, notation == BLOB) or put(printer, '"')


cdef char* print_entries(char* out, const Literal* literal, int64_t start, int64_t end) noexcept nogil:
    cdef int dimension, ndim = literal.ndim
    cdef const int64_t* indices = <const int64_t*>literal.indices.data
    cdef bint bracketed = not literal.has_flat_indices
    cdef int64_t entry
    for entry in range(start, end):
        out = print_comma(out, entry > 0)
        out[0] = c'['
        out += bracketed
        for dimension in range(ndim):
            out = print_unsigned(print_comma(out, dimension > 0), indices[entry * ndim + dimension])
        out[0] = c']'
        out += bracketed
    return out


# MLIR prints any equal indices as a bare k, which reads back as one entry. We do so only for one entry.
cdef spt_status print_indices(Printer* printer) noexcept nogil:
    cdef const Literal* literal = printer.literal
    cdef const int64_t* indices = <const int64_t*>literal.indices.data
    cdef int64_t end, start = 0
    cdef char* out
    if literal.count == 1 and literal.ndim and memcmp(indices, indices + 1, sizeof(int64_t) * (literal.ndim - 1)) == 0:
        out = room(printer, LONGEST_NUMBER)
        return wrote(printer, print_unsigned(out, indices[0])) if out else failure(printer.job)
    if put(printer, "["):
        return failure(printer.job)
    while start < literal.count:
        end = min(start + STRIP, literal.count)
        out = room(printer, (end - start) * (literal.ndim + 1) * LONGEST_NUMBER)
        if out == NULL:
            return failure(printer.job)
        wrote(printer, print_entries(out, literal, start, end))
        printer.job.done = start = end
    return put(printer, "]")


cdef spt_status print_body(Printer* printer) noexcept nogil:
    cdef const Literal* literal = printer.literal
    printer.job.done = 0
    printer.job.total = literal.values.length + (0 if literal.kind == DENSE_LITERAL else literal.count)
    if literal.count == 0:
        return SPT_OK
    if literal.kind == DENSE_LITERAL:
        return print_values(printer, literal.shape, literal.ndim)
    return print_indices(printer) or put(printer, ", ") or print_values(printer, &literal.count, 1)


cdef spt_status print_type(Printer* printer) noexcept nogil:
    cdef const Literal* literal = printer.literal
    cdef Text text
    cdef int dimension
    clear_text(&text)
    spti_append(&text, "%s<", spti_container_name(literal.container))
    for dimension in range(literal.ndim):
        if literal.scalable >> dimension & 1:
            spti_append(&text, "[%ld]x", literal.shape[dimension])
        else:
            spti_append(&text, "%ldx", literal.shape[dimension])
    return (
        put(printer, text.data) or spti_bytes_append(printer.job, printer.text, contents(&literal.element_name))
        or spti_bytes_append(printer.job, printer.text, contents(&literal.attributes)) or put(printer, ">")
    )


cdef extern spt_status spti_literal_print(Job* job, const Literal* literal, Bytes* text, Stream* stream) noexcept nogil:
    cdef Printer printer = Printer(job=job, literal=literal, notation=USUAL_NOTATION, text=text, stream=stream)
    cdef bint is_dense = literal.kind == DENSE_LITERAL
    return (
        put(&printer, <const char*>"dense<" if is_dense else <const char*>"sparse<") or print_body(&printer)
        or put(&printer, "> : ") or print_type(&printer)
    )


cdef extern spt_status spti_literal_print_body(
    Job* job, const Literal* literal, Notation notation, Bytes* text, Stream* stream
) noexcept nogil:
    cdef Printer printer = Printer(job=job, literal=literal, notation=notation, text=text, stream=stream)
    return print_body(&printer)
