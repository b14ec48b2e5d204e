from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from formats.text.numbers.decimal cimport is_decimal
from formats.text.numbers.token_column cimport is_sign, token_at
from formats.text.rows.lines cimport has_byte, is_error_cell, trimmed
from sptstore.engine.base cimport SPT_OK, load_word
from sptstore.engine.base.job cimport spti_fail_at
from sptstore.engine.base.text cimport (
    Quote, is_digit, span_between, span_length, spells, spells_in_any_case, spti_quote, starts_with,
)


cdef inline char other_mark(char mark) noexcept nogil:
    return c',' if mark == c'.' else c'.'


cdef inline const char* mark_name(char mark) noexcept nogil:
    return <const char*>"point" if mark == c'.' else <const char*>"comma"


# The bytes of a separator of thousands at the start of a text: the other mark, an apostrophe or a no-break space.
cdef int grouping_length(Span text, char mark) noexcept nogil:
    if text.start[0] == other_mark(mark) or text.start[0] == c"'":
        return 1
    return 2 if starts_with(text, b"\xc2\xa0") else 3 if starts_with(text, b"\xe2\x80\xaf") else 0


# The cell in plain notation if it is a number with this decimal mark, and otherwise an empty span.
cdef Span spelled(Span cell, char mark, Spelling* room) noexcept nogil:
    cdef Span nothing = span_between(NULL, NULL)
    cdef char* out = room.data
    cdef int skipped, digits = 0, groups = 0
    if mark == c'.' and is_decimal(cell):
        return cell
    if not 0 < span_length(cell) <= LONGEST_SPELLING:
        return nothing
    if is_sign(cell.start[0]):
        out[0], cell.start = cell.start[0], cell.start + 1
        out += 1
    while cell.start < cell.end:
        skipped = grouping_length(cell, mark)
        if is_digit(cell.start[0]):
            out[0], cell.start, digits = cell.start[0], cell.start + 1, digits + 1
            out += 1
        elif skipped and (digits == 3 if groups else (1 <= digits <= 3 and out[-digits] != c'0')):
            cell.start, digits, groups = cell.start + skipped, 0, groups + 1
        else:
            break
    if (groups and digits != 3) or has_byte(cell, other_mark(mark)):
        return nothing
    memcpy(out, cell.start, span_length(cell))
    if span_length(cell) and out[0] == mark:
        out[0] = c'.'
    cell = span_between(room.data, out + span_length(cell))
    return cell if is_decimal(cell) else nothing


cdef inline bint reads_with(Span cell, char mark) noexcept nogil:
    cdef Spelling room
    return span_length(spelled(cell, mark, &room)) > 0


cdef extern bint spti_is_number_cell(Span cell) noexcept nogil:
    cell = trimmed(cell)
    return reads_with(cell, c'.') or reads_with(cell, c',')


cdef extern bint spti_is_missing_cell(Span cell) noexcept nogil:
    return (
        span_length(cell) == 0 or is_error_cell(cell, True) or spells(cell, "NA") or spells(cell, "<NA>")
        or spells(cell, "None") or spells_in_any_case(cell, "n/a") or spells_in_any_case(cell, "null"))


cdef extern bint spti_may_show_notation(Span text, char separator) noexcept nogil:
    if separator == c',':
        return has_byte(text, c'"')
    return has_byte(text, c'.') or has_byte(text, c',')


cdef extern void spti_learn_notation(Notation* notation, Span cell) noexcept nogil:
    if notation.is_shown or not (has_byte(cell, c'.') or has_byte(cell, c',')):
        return
    cdef bint has_point = reads_with(trimmed(cell), c'.')
    if has_point != reads_with(trimmed(cell), c','):
        notation.mark, notation.is_shown = c'.' if has_point else c',', True


cdef extern spt_status spti_spell_plainly(
    Job* job, Notation notation, int64_t line, Span* cell, Spelling* room
) noexcept nogil:
    cdef char other = other_mark(notation.mark)
    cdef Span given = trimmed(cell[0])
    cdef Span plain = spelled(given, notation.mark, room)
    cdef Quote quote
    if has_byte(given, other) and reads_with(given, other):
        if notation.is_shown and span_length(plain) == 0:
            return spti_fail_at(
                job, line, "%q has a decimal %s, but other numbers have a decimal %s; write them all alike",
                spti_quote(&quote, given), mark_name(other), mark_name(notation.mark))
        if not notation.is_shown and span_length(plain):
            return spti_fail_at(
                job, line, "the %s in %q could mark decimals or thousands, and the first rows do not show which; "
                "save the numbers without separators of thousands, and not with exactly three decimals",
                mark_name(other), spti_quote(&quote, given))
        if not notation.is_shown:
            plain = spelled(given, other, room)
    cell[0] = plain if span_length(plain) else given
    return SPT_OK


# A comma and a point differ only in their second bit.
cdef inline uint64_t with_marks_exchanged(uint64_t word) noexcept nogil:
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t differences = (word | 2 * ones) ^ <uint64_t>c'.' * ones
    return word ^ (~(((differences & 0x7F * ones) + 0x7F * ones) | differences) & 0x80 * ones) >> 6


cdef extern TokenColumn spti_exchange_marks(TokenColumn column, Copies* copies) noexcept nogil:
    cdef int64_t done, count = 0, place = 2 * LONGEST_COPY
    cdef uint64_t word
    cdef Span token
    memset(copies.text, c' ', place)
    while count < column.count:
        token, done = token_at(column, count), 0
        if span_length(token) > LONGEST_COPY:
            break
        copies.edges[2 * count], copies.edges[2 * count + 1] = place, place + span_length(token)
        while done < span_length(token):
            word = with_marks_exchanged(load_word(token.start + done))
            memcpy(copies.text + place + done, &word, sizeof(word))
            done += sizeof(word)
        place, count = place + done, count + 1
    memset(copies.text + place, c' ', 2 * LONGEST_COPY)
    column.text, column.edges, column.stride, column.count = copies.text, copies.edges, 2, count
    return column
