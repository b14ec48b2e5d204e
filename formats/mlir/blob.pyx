from libc.string cimport memmove

from formats.mlir.element cimport Element, blob_size, extend_part, part_count
from formats.mlir.hex cimport HexDigits, spti_decode_digits, spti_take_digits
from formats.mlir.literal cimport BLOB, RESOURCE, UNPACKED_BLOB, spti_literal_new_values
from formats.mlir.scalar_printer cimport print_hex
from sptstore.engine.base cimport SPT_OK, ceil_div, saturated_product, saturated_sum
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.lexer cimport back_at, spti_syntax_error


cdef inline int64_t bytes_for(const Element* element, int64_t count) noexcept nogil:
    return saturated_product(count, blob_size(element) * part_count(element))


cdef spt_status refuse_size(
    Lexer* lexer, const Literal* literal, const HexDigits* digits, int64_t needed
) noexcept nogil:
    return spti_syntax_error(
        back_at(lexer, digits.quote), "the blob has %ld bytes, but %ld values take %ld", digits.count // 2,
        literal.count, needed)


cdef spt_status check_truth_values(Lexer* lexer, const HexDigits* digits, Literal* literal) noexcept nogil:
    cdef unsigned char* values = <unsigned char*>literal.values.data
    cdef int64_t i
    for i in range(literal.values.length):
        if values[i] not in (0, 1, 255):
            return spti_syntax_error(
                back_at(lexer, digits.quote), "the blob has a byte for each value, but %02X is neither true nor false",
                values[i])
        values[i] &= 1
    return SPT_OK


# Reads `length` values that take whole bytes, from byte `start` on.
cdef spt_status read_bytes(
    Lexer* lexer, const HexDigits* digits, int64_t start, int64_t length, Literal* literal
) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef int64_t i, size = blob_size(element)
    if spti_literal_new_values(lexer.job, literal, length):
        return failure(lexer.job)
    cdef unsigned char* out = <unsigned char*>literal.values.data
    if spti_decode_digits(lexer, digits, start, bytes_for(element, length), out):
        return failure(lexer.job)
    if element.width == 1:
        return check_truth_values(lexer, digits, literal)
    if element.width != 8 * element.part_size:
        # From the end, so that no part is overwritten before it has moved.
        for i in reversed(range(length * part_count(element))):
            memmove(out + i * element.part_size, out + i * size, size)
            extend_part(element, out + i * element.part_size)
    return SPT_OK


cdef spt_status read_bits(Lexer* lexer, const HexDigits* digits, Literal* literal) noexcept nogil:
    cdef int64_t i, size = digits.count // 2, packed = ceil_div(literal.count, 8)
    cdef unsigned char only_byte = 0
    if size == 1 and spti_decode_digits(lexer, digits, 0, 1, &only_byte):
        return failure(lexer.job)
    if size == 1 and only_byte in (0, 255):
        return read_bytes(lexer, digits, 0, 1, literal)
    # Releases after MLIR 22 give each value a byte.
    if size == literal.count and size != packed:
        literal.notation = UNPACKED_BLOB
        return read_bytes(lexer, digits, 0, size, literal)
    if size != packed:
        return refuse_size(lexer, literal, digits, packed)
    if spti_literal_new_values(lexer.job, literal, literal.count):
        return failure(lexer.job)
    cdef unsigned char* out = <unsigned char*>literal.values.data
    if spti_decode_digits(lexer, digits, 0, size, out):
        return failure(lexer.job)
    for i in reversed(range(literal.count)):
        out[i] = out[i // 8] >> i % 8 & 1
    return SPT_OK


cdef extern spt_status spti_read_blob(Lexer* lexer, const Stash* original, Literal* literal) noexcept nogil:
    cdef int64_t one = bytes_for(&literal.element, 1), needed = bytes_for(&literal.element, literal.count)
    cdef HexDigits digits
    if spti_take_digits(lexer, original, &digits):
        return failure(lexer.job)
    literal.notation = BLOB
    if literal.element.width == 1:
        return read_bits(lexer, &digits, literal)
    if digits.count // 2 not in (one, needed):
        return refuse_size(lexer, literal, &digits, needed)
    return read_bytes(lexer, &digits, 0, digits.count // 2 // one, literal)


cdef extern spt_status spti_read_resource(
    Lexer* lexer, const Stash* original, bint with_values, Literal* literal
) noexcept nogil:
    cdef int64_t needed = saturated_sum(ALIGNMENT_SIZE, bytes_for(&literal.element, literal.count))
    cdef unsigned char alignment[ALIGNMENT_SIZE]
    cdef HexDigits digits
    if spti_take_digits(lexer, original, &digits):
        return failure(lexer.job)
    literal.notation = RESOURCE
    if digits.count // 2 != needed:
        return spti_syntax_error(
            back_at(lexer, digits.quote), "the blob has %ld bytes, but its alignment and %ld values take %ld",
            digits.count // 2, literal.count, needed)
    if not with_values:
        return SPT_OK
    return (
        spti_decode_digits(lexer, &digits, 0, ALIGNMENT_SIZE, alignment)
        or read_bytes(lexer, &digits, ALIGNMENT_SIZE, literal.count, literal)
    )


cdef inline char* encode(char* out, const char* source, int64_t size) noexcept nogil:
    cdef int64_t i
    for i in range(size):
        print_hex(out + 2 * i, source[i])
    return out + 2 * size


cdef char* print_bits(char* out, const char* values, int64_t count) noexcept nogil:
    cdef unsigned char byte = 0
    cdef int64_t i
    for i in range(count):
        byte |= (values[i] != 0) << i % 8
        if i % 8 == 7 or i == count - 1:
            out, byte = print_hex(out, byte), 0
    return out


cdef extern char* spti_print_blob(
    char* out, const Literal* literal, int64_t start, int64_t count, bint packs_bits
) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef const char* part = literal.values.data + start * literal.values.size
    cdef int top = blob_size(element) - 1
    cdef int64_t _i
    if element.width == 1 and packs_bits:
        return print_bits(out, part, count)
    if element.width == 8 * element.part_size:
        return encode(out, part, count * literal.values.size)
    for _i in range(count * part_count(element)):
        out = print_hex(encode(out, part, top), part[top] & ((1 << (element.width - 8 * top)) - 1))
        part += element.part_size
    return out
