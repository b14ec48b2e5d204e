from libc.string cimport strchr

from formats.front.options cimport COMPLEX, INTEGER, PATTERN, REAL
from formats.text.rb.fortran cimport spti_take_fortran_format
from formats.text.rows.lines cimport (
    Tokens, spti_check_line_length, spti_read_chunk, spti_split, take_line, trimmed, without_byte_order_mark,
)
from formats.text.rows.row cimport spti_scan_count
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail_at, spti_poll
from sptstore.engine.base.stream cimport contents, spti_bytes_append
from sptstore.engine.base.text cimport CASE_BIT, Quote, is_digit, span_length, spti_quote, starts_with
from sptstore.engine.transform.symmetry cimport GENERAL, HERMITIAN, SKEW_SYMMETRIC, SYMMETRIC


cdef inline bint is_one_of(char byte, const char* letters) noexcept nogil:
    return byte != 0 and strchr(letters, byte) != NULL


# Such as RUA: the values, the symmetry, and whether the matrix is assembled.
cdef bint starts_with_type(Span card) noexcept nogil:
    return (
        span_length(card) > 3 and is_one_of(card.start[0], "RCPIQrcpiq") and is_one_of(card.start[1], "SUHZRsuhzr")
        and is_one_of(card.start[2], "AEae"))


cdef extern bint spti_starts_rb(Span text) noexcept nogil:
    take_line(&text)
    cdef Span counts = trimmed(take_line(&text)), kind = trimmed(take_line(&text)), formats = trimmed(take_line(&text))
    return span_length(counts) and is_digit(counts.start[0]) and starts_with_type(kind) and starts_with(formats, "(")


cdef spt_status next_card(Job* job, Cards* cards, Span* card) noexcept nogil:
    if span_length(cards.unread) == 0:
        if spti_read_chunk(job, &cards.input, &cards.chunk):
            return failure(job)
        cards.unread = contents(&cards.chunk)
        job.done, job.total = cards.input.bytes_read, cards.input.stream.size
        if spti_check_line_length(job, cards.unread, cards.number + 1) or spti_poll(job, False):
            return failure(job)
    if span_length(cards.unread) == 0:
        return spti_fail_at(job, 0, "the file ends inside its Rutherford-Boeing header")
    card[0] = trimmed(take_line(&cards.unread))
    cards.number += 1
    return SPT_OK


# Those of the `most` counts that the card leaves out stay as they are.
cdef spt_status read_counts(Job* job, Span card, int64_t line, int least, int most, int64_t* counts) noexcept nogil:
    cdef Tokens tokens
    cdef int number
    spti_split(card, False, &tokens)
    if tokens.count < least:
        return spti_fail_at(job, line, "a Rutherford-Boeing header has %d numbers here, not %ld", least, tokens.count)
    for number in range(min(tokens.count, <int64_t>most)):
        if spti_scan_count(job, tokens.items[number], "size", line, &counts[number]):
            return failure(job)
    return SPT_OK


cdef spt_status read_type(Job* job, Span card, RbHeader* header) noexcept nogil:
    cdef int64_t[3] sizes = [0, 0, 0]
    cdef Quote quote
    if not starts_with_type(card):
        return spti_fail_at(
            job, 3, "expected a Rutherford-Boeing type such as RUA, but found %q", spti_quote(&quote, card))
    cdef char values = card.start[0] | CASE_BIT, symmetry = card.start[1] | CASE_BIT
    if card.start[2] | CASE_BIT == c'e':
        return spti_fail_at(
            job, 3, "this is an elemental Rutherford-Boeing file, and only assembled ones are read; "
            "assemble it first, as RBio does")
    # Q is a pattern whose values are in another file.
    header.field = REAL if values == c'r' else COMPLEX if values == c'c' else INTEGER if values == c'i' else PATTERN
    header.symmetry = (
        SYMMETRIC if symmetry == c's' else HERMITIAN if symmetry == c'h' else SKEW_SYMMETRIC if symmetry == c'z'
        else GENERAL)
    card.start += 3
    if read_counts(job, card, 3, 3, 3, sizes):
        return failure(job)
    header.shape[0], header.shape[1], header.count = sizes[0], sizes[1], sizes[2]
    return SPT_OK


cdef spt_status read_formats(Job* job, Span card, RbHeader* header) noexcept nogil:
    if spti_take_fortran_format(job, &card, 4, &header.pointers):
        return failure(job)
    if header.count and spti_take_fortran_format(job, &card, 4, &header.indices):
        return failure(job)
    if header.count and header.field != PATTERN:
        return spti_take_fortran_format(job, &card, 4, &header.values)
    return SPT_OK


cdef extern spt_status spti_read_rb_header(Job* job, Cards* cards, RbHeader* header) noexcept nogil:
    # The lines in all, and of pointers, indices, values and right-hand sides. Writers often miscount them.
    cdef int64_t[5] lines = [0, 0, 0, 0, 0]
    cdef Span card
    if (
        next_card(job, cards, &card)
        or spti_bytes_append(job, &header.title, trimmed(without_byte_order_mark(card)))
        or next_card(job, cards, &card) or read_counts(job, card, 2, 3, 5, lines)
        or next_card(job, cards, &card) or read_type(job, card, header)
        or next_card(job, cards, &card) or read_formats(job, card, header)
    ):
        return failure(job)
    header.has_right_sides, header.has_spare_values = lines[4] > 0, header.field == PATTERN and lines[3] > 0
    return next_card(job, cards, &card) if header.has_right_sides else SPT_OK
