from libc.stdlib cimport free
from libc.string cimport memset

from formats.front.stash cimport spti_stash_read
from formats.mlir.scalar_reader cimport digit_value, is_hex_digit
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.base.lexer cimport (
    Landmark, back_at, lexer_over, spti_expected, spti_file_offset, spti_landmark_at, spti_syntax_error,
    spti_take_string,
)
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport NO_FAULT, Range, spti_for_ranges, spti_worker_count
from sptstore.engine.base.text cimport Span, span_between, span_length, starts_with


cdef enum:
    PREFIX = 3       # the quote and 0x
    SHARE = 1 << 21  # bytes that a thread decodes at a time: a huge page
    STEP = 1 << 16   # bytes whose digits it reads at once, so that they stay in L2
    SHOWN = 16       # characters from a bad one on


cdef extern from "vector.h" nogil:
    bint widest_decode "SPTI_WIDEST"(
        bint (*decode)(const char*, int64_t, unsigned char*) noexcept nogil, const char*, int64_t, unsigned char*)


cdef struct Decoding:
    const HexDigits* digits
    int64_t start
    unsigned char* out
    char* scratch  # for each worker, the digits of a step
    int64_t step


# False unless all are digits. It has no branch, so the compiler turns it into vector instructions.
cdef bint decode(const char* text, int64_t size, unsigned char* out) noexcept nogil:
    cdef unsigned char high, low, all_hex = 1
    cdef int64_t i
    for i in range(size):
        high, low = text[2 * i], text[2 * i + 1]
        all_hex &= is_hex_digit(high) & is_hex_digit(low)
        out[i] = digit_value(high) << 4 | digit_value(low)
    return all_hex


cdef int64_t count_digits(const char* text, int64_t length) noexcept nogil:
    cdef int64_t count = 0
    while count < length and is_hex_digit(text[count]):
        count += 1
    return count


# Some digits, which are read into `scratch` if need be. NULL on failure.
cdef const char* fetch(Job* job, const HexDigits* digits, int64_t first, int64_t count, char* scratch) noexcept nogil:
    if digits.original == NULL:
        return digits.quote + <int>PREFIX + first
    if spti_stash_read(job, digits.original, digits.offset + first, scratch, count):
        return NULL
    return scratch


# A fault is the number of a digit that is bad or could not be read.
cdef int64_t decode_share(void* context, Range share) noexcept nogil:
    cdef const Decoding* decoding = <Decoding*>context
    cdef int64_t first, size, at = share.begin
    cdef const char* text
    cdef Job job
    memset(&job, 0, sizeof(job))
    while at < share.end:
        first, size = 2 * (decoding.start + at), min(decoding.step, share.end - at)
        text = fetch(&job, decoding.digits, first, 2 * size, decoding.scratch + 2 * decoding.step * share.worker)
        if text == NULL:
            return first + 2 * size - 1
        if not widest_decode(decode, text, size, decoding.out + at):
            return first + count_digits(text, 2 * size)
        at += size
    return NO_FAULT


# Reports the character at `number`, or that the digits end there.
cdef spt_status refuse_digit(const Lexer* lexer, const HexDigits* digits, int64_t number) noexcept nogil:
    cdef char scratch[SHOWN]
    cdef int64_t count = min(digits.count - number, <int64_t>SHOWN)
    cdef const char* text = fetch(lexer.job, digits, number, count, scratch)
    if text == NULL:
        return failure(lexer.job)
    cdef Landmark place = spti_landmark_at(lexer, digits.quote)
    place.offset = 0
    place.column += PREFIX + number
    cdef Lexer excerpt = lexer_over(lexer.job, span_between(text, text + count), lexer.status)
    excerpt.landmarks = &place
    excerpt.landmark_count = 1
    if count == 0:
        return spti_syntax_error(&excerpt, "the blob has an odd number of digits")
    if text[0] in (c' ', c'\t', c'\r'):
        return spti_syntax_error(&excerpt, "expected a hex digit, found a blank")
    return spti_expected(&excerpt, "a hex digit")


cdef extern spt_status spti_take_digits(Lexer* lexer, const Stash* original, HexDigits* digits) noexcept nogil:
    cdef Span inside
    digits.quote = lexer.at
    if spti_take_string(lexer, &inside):
        return failure(lexer.job)
    if not starts_with(inside, "0x"):
        return spti_expected(back_at(lexer, inside.start), "0x, as a string of a numeric type is a blob")
    inside.start = digits.quote + <int>PREFIX
    digits.offset = spti_file_offset(lexer, digits.quote) + PREFIX
    digits.count = spti_file_offset(lexer, inside.end) - digits.offset
    digits.original = original
    if digits.count == span_length(inside):
        digits.original = NULL
    if digits.count % 2 == 0:
        return SPT_OK
    return refuse_digit(lexer, digits, digits.count if digits.original else count_digits(inside.start, digits.count))


cdef extern spt_status spti_decode_digits(
    Lexer* lexer, const HexDigits* digits, int64_t start, int64_t size, unsigned char* out
) noexcept nogil:
    cdef Decoding decoding = Decoding(digits=digits, start=start, out=out, scratch=NULL, step=min(size, <int64_t>STEP))
    cdef int64_t fault = NO_FAULT
    decoding.scratch = <char*>spti_allocate(lexer.job, spti_worker_count(lexer.job, size, SHARE), 2 * decoding.step)
    if decoding.scratch == NULL:
        return failure(lexer.job)
    cdef spt_status status = spti_for_ranges(lexer.job, size, SHARE, decode_share, &decoding, &fault)
    free(decoding.scratch)
    return status if status or fault == NO_FAULT else refuse_digit(lexer, digits, fault)
