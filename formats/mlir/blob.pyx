from formats.mlir.element cimport Element, blob_size, extend_part
from formats.mlir.literal cimport spti_literal_new_values
from formats.mlir.scalar_printer cimport print_hex
from formats.mlir.scalar_reader cimport digit_value, is_hex_digit
from sptstore.engine.base cimport SPT_OK, ceil_div, saturated_product
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.lexer cimport back_at, spti_expected, spti_syntax_error, spti_take_string
from sptstore.engine.base.text cimport Span, span_length, starts_with


cdef inline unsigned char byte_at(const char* digits, int64_t index) noexcept nogil:
    return digit_value(digits[2 * index]) << 4 | digit_value(digits[2 * index + 1])


cdef inline void decode(const char* digits, int64_t size, unsigned char* out) noexcept nogil:
    cdef int64_t i
    for i in range(size):
        out[i] = byte_at(digits, i)


cdef spt_status take_digits(Lexer* lexer, Span* digits) noexcept nogil:
    cdef unsigned char all_hex = 1
    cdef int64_t i
    if spti_take_string(lexer, digits):
        return failure(lexer.job)
    if not starts_with(digits[0], "0x"):
        return spti_expected(back_at(lexer, digits.start), "0x, as a string of a numeric type is a blob")
    digits.start += 2
    for i in range(span_length(digits[0])):
        all_hex &= is_hex_digit(digits.start[i])
    if not all_hex:
        lexer.at = digits.start
        while is_hex_digit(lexer.at[0]):
            lexer.at += 1
        return spti_expected(lexer, "a hex digit")
    if span_length(digits[0]) % 2:
        return spti_syntax_error(back_at(lexer, digits.end), "the blob has an odd number of digits")
    return SPT_OK


cdef spt_status refuse_size(Lexer* lexer, const Literal* literal, Span digits, int64_t needed) noexcept nogil:
    return spti_syntax_error(
        back_at(lexer, digits.start - 3), "the blob has %ld bytes, but %ld values take %ld",
        span_length(digits) // 2, literal.count, needed)


cdef spt_status read_bits(Lexer* lexer, Literal* literal, Span digits) noexcept nogil:
    cdef int64_t i, size = span_length(digits) // 2, packed = ceil_div(literal.count, 8)
    cdef bint is_splat = size == 1 and byte_at(digits.start, 0) in (0, 255)
    # Releases after MLIR 22 give each value a byte.
    if not is_splat and size != packed and size != literal.count:
        return refuse_size(lexer, literal, digits, packed)
    if spti_literal_new_values(lexer.job, literal, 1 if is_splat else literal.count):
        return failure(lexer.job)
    for i in range(literal.values.length):
        if is_splat or size == packed:
            literal.values.data[i] = byte_at(digits.start, i // 8) >> i % 8 & 1
        elif byte_at(digits.start, i) in (0, 1, 255):
            literal.values.data[i] = byte_at(digits.start, i) & 1
        else:
            return refuse_size(lexer, literal, digits, packed)
    return SPT_OK


cdef extern spt_status spti_read_blob(Lexer* lexer, Literal* literal) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef int64_t i, size = blob_size(element), one = size << element.is_complex
    cdef Span digits
    if take_digits(lexer, &digits):
        return failure(lexer.job)
    if element.width == 1:
        return read_bits(lexer, literal, digits)
    cdef int64_t given = span_length(digits) // 2, needed = saturated_product(literal.count, one)
    if given != one and given != needed:
        return refuse_size(lexer, literal, digits, needed)
    if spti_literal_new_values(lexer.job, literal, given // one):
        return failure(lexer.job)
    cdef unsigned char* out = <unsigned char*>literal.values.data
    if element.width == 8 * element.part_size:
        decode(digits.start, given, out)
        return SPT_OK
    for i in range(given // size):
        decode(digits.start + 2 * size * i, size, out + i * element.part_size)
        extend_part(element, out + i * element.part_size)
    return SPT_OK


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


cdef extern char* spti_print_blob(char* out, const Literal* literal, int64_t start, int64_t count) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef const char* part = literal.values.data + start * literal.values.size
    cdef int top = blob_size(element) - 1
    cdef int64_t _i
    if element.width == 1:
        return print_bits(out, part, count)
    if element.width == 8 * element.part_size:
        return encode(out, part, count * literal.values.size)
    for _i in range(count << element.is_complex):
        out = print_hex(encode(out, part, top), part[top] & ((1 << (element.width - 8 * top)) - 1))
        part += element.part_size
    return out
