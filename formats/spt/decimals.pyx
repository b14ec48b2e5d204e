from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from formats.spt cimport BLOCK_ROWS
from formats.spt.encodings cimport (
    ROW_NUMBER_SIZE, integer_column, is_wide_float, put_inner_integers, take_apart, take_inner_integers, word,
)
from formats.spt.strays cimport Strays, put_strays, restore_strays, take_strays
from sptstore.engine.base cimport double_of, load_word


cdef extern from "vector.h" nogil:
    char* decimals_apart "SPTI_APART"(
        char* (*put)(const Words*, char*) noexcept nogil, bint is_vector, const Words*, char*)


cdef enum:
    BIAS = 22  # of a stored exponent, and the highest power of ten that is exactly a double
    LAST_EXPONENT = 2 * BIAS
    NO_CORRECTION = 128  # as it is stored
    SPARE_DIGITS = 3  # zeros that show a float to be near a decimal by more than chance
    SIGNIFICAND_BITS = 51
    FLOAT32_DIGITS = 6  # that any decimal keeps
    FLOAT64_DIGITS = 15
    DECIMAL_SAMPLE = 32
    FEWEST_MISSES = 6   # that end a sample, once they are twice its hits
    # Sizes are estimated in thirds of a bit.
    DIGIT_COST = 10
    EXPONENT_COST = 9
    BYTE_COST = 24


# A power of ten as a fraction, of which one part is 1. So only one operation rounds.
cdef struct Power:
    double numerator
    double denominator


cdef struct Powers:
    Power of[LAST_EXPONENT + 1]


# The shortest decimal form of some of the floats.
cdef struct DecimalSample:
    int count
    int misses  # that have none
    int exponents[DECIMAL_SAMPLE]
    int digits[DECIMAL_SAMPLE]


# Either one exponent for all the floats, as %f prints them, or as many digits in each, as %e does.
cdef struct Plan:
    int exponent
    int digits  # 0 for the first kind
    int64_t cost


cdef inline void find_powers(Powers* powers) noexcept nogil:
    cdef double power = 1
    cdef int i
    for i in range(BIAS + 1):
        powers.of[BIAS + i] = Power(numerator=power, denominator=1)
        powers.of[BIAS - i] = Power(numerator=1, denominator=power)
        power *= 10


# The bits of 1.5 * 2^52. Adding that converts between doubles and small integers, which few CPUs can do in vectors.
cdef inline uint64_t rounder() noexcept nogil:
    return <uint64_t>0x4338 << 48


cdef inline double value_of(word bits) noexcept nogil:
    cdef float single = 0
    if word is uint64_t:
        return double_of(bits)
    else:
        memcpy(&single, &bits, sizeof(single))
        return single


# Zero unless the significand is out of range.
cdef inline word excess_of(word significand) noexcept nogil:
    if word is uint64_t:
        return (significand + (<uint64_t>1 << SIGNIFICAND_BITS)) >> (SIGNIFICAND_BITS + 1)
    else:
        return 0


cdef inline word to_float(word significand, Power power) noexcept nogil:
    cdef word bits = 0
    cdef double twice
    cdef float single
    if word is uint64_t:
        twice = (double_of(significand + rounder()) - double_of(rounder())) * power.numerator / power.denominator
        bits = load_word(&twice)
    else:
        single = <float>(<int32_t>significand * power.numerator / power.denominator)
        memcpy(&bits, &single, sizeof(bits))
    return bits


# Returns whether the significand and the correction give exactly these bits back.
cdef inline bint to_significand(word bits, Power power, word* significand, uint8_t* correction) noexcept nogil:
    cdef double rounded = value_of(bits) * power.denominator / power.numerator + double_of(rounder())
    cdef word found = load_word(&rounded) - rounder()
    cdef word error = bits - to_float(found, power) + NO_CORRECTION
    cdef bint is_exact = (excess_of(found) == 0) & (error < 2 * NO_CORRECTION)
    significand[0], correction[0] = found, error if is_exact else NO_CORRECTION
    return is_exact


# The exponent that leaves a value some number of digits, or the nearest one that can be stored.
cdef inline int exponent_for(double value, int digits, const Powers* powers) noexcept nogil:
    cdef int binary = <int>(load_word(&value) >> 52 & 0x7FF) - 1023
    cdef int decade = binary * 1233 >> 12  # times log10(2), so perhaps one too low
    cdef int exponent = min(max(decade - digits + 1 + BIAS, 0), LAST_EXPONENT - 1)
    cdef Power power = powers.of[exponent]
    return exponent + (fabs(value) * power.denominator >= powers.of[BIAS + digits].numerator * power.numerator)


cdef inline bint add_to_sample(
    int64_t significand, int exponent, bint is_corrected, DecimalSample* sample
) noexcept nogil:
    cdef int digits = 0, lowest = exponent + SPARE_DIGITS * is_corrected
    while significand % 10 == 0 and exponent < LAST_EXPONENT:
        significand, exponent = significand // 10, exponent + 1
    if significand == 0 or exponent < lowest:
        return False
    while significand:
        significand, digits = significand // 10, digits + 1
    sample.exponents[sample.count], sample.digits[sample.count] = exponent, digits
    sample.count += 1
    return True


cdef inline bint take_sample(
    const word* floats, int64_t count, int most_digits, const Powers* powers, DecimalSample* sample
) noexcept nogil:
    cdef int64_t i, row, size = min(count, <int64_t>DECIMAL_SAMPLE)
    cdef word significand = 0
    cdef uint8_t correction = 0
    cdef int exponent
    sample.count = sample.misses = 0
    for i in range(size):
        # From the end, since a sorted dictionary begins with its least decimal words: the errors of rounding.
        row = (count - 1) * (size - i) // size
        if floats[row] == 0:
            continue
        exponent = exponent_for(value_of(floats[row]), most_digits, powers)
        sample.misses += not (
            to_significand(floats[row], powers.of[exponent], &significand, &correction)
            and add_to_sample(
                <int64_t>significand if sizeof(word) == 8 else <int32_t>significand, exponent,
                correction != NO_CORRECTION, sample))
        if sample.misses >= FEWEST_MISSES + 2 * sample.count:
            return False
    return sample.count > 0


cdef inline int64_t cost_of(Plan plan, const DecimalSample* sample, int most_digits, int size) noexcept nogil:
    cdef int64_t fitting = 0, total = 0, longest = 0
    cdef int i, digits
    for i in range(sample.count):
        digits = plan.digits or sample.digits[i] + sample.exponents[i] - plan.exponent
        if sample.digits[i] <= digits <= most_digits:
            fitting, total, longest = fitting + 1, total + digits, max(longest, <int64_t>digits)
    cdef int64_t count = sample.count + sample.misses
    # Exceptions make packed numbers cost less than the longest of them, but more than each by itself.
    return (
        DIGIT_COST * (longest + total // max(fitting, 1)) * count // 2 + (EXPONENT_COST * count if plan.digits else 0)
        + (count - fitting) * (size + ROW_NUMBER_SIZE) * BYTE_COST)


cdef inline Plan cheapest_plan(const DecimalSample* sample, int most_digits, int size) noexcept nogil:
    cdef Plan plan, best = Plan(exponent=0, digits=0, cost=INT64_MAX)
    cdef int i, is_floating
    for is_floating in range(2):
        for i in range(sample.count):
            plan.exponent, plan.digits = sample.exponents[i], min(sample.digits[i], most_digits) * is_floating
            plan.cost = cost_of(plan, sample, most_digits, size)
            if plan.cost < best.cost:
                best = plan
    return best


cdef inline char* put_floats(const word* floats, const Words* words, int most_digits, char* out) noexcept nogil:
    cdef word significands[BLOCK_ROWS]
    cdef uint8_t exponents[BLOCK_ROWS]
    cdef uint8_t corrections[BLOCK_ROWS]
    cdef uint8_t is_exact[BLOCK_ROWS]
    cdef int64_t i, count = words.count, strays = count
    cdef Powers powers
    cdef DecimalSample sample
    find_powers(&powers)
    if not take_sample(floats, count, most_digits, &powers, &sample):
        return NULL
    cdef Plan plan = cheapest_plan(&sample, most_digits, words.size)
    cdef Power power = powers.of[plan.exponent]
    cdef int exponent
    if plan.digits == 0:
        memset(exponents, plan.exponent, count)
        for i in range(count):
            is_exact[i] = to_significand(floats[i], power, &significands[i], &corrections[i])
    else:
        for i in range(count):
            exponent = exponent_for(value_of(floats[i]), plan.digits, &powers)
            is_exact[i] = to_significand(floats[i], powers.of[exponent], &significands[i], &corrections[i])
            # Any exponent suits a zero or a stray, and the one before is cheap to pack.
            if is_exact[i] and significands[i]:
                plan.exponent = exponent
            exponents[i] = plan.exponent
    for i in range(count):
        strays -= is_exact[i]
    if strays > count // 2:
        return NULL
    out = put_strays(floats, is_exact, strays, significands, out)
    out = put_inner_integers(words, integer_column(exponents, count, 1, 1), out)
    out = put_inner_integers(words, integer_column(corrections, count, 1, 1), out)
    return put_inner_integers(words, integer_column(significands, count, words.size, words.size), out)


cdef char* put_decimals(const Words* words, char* out) noexcept nogil:
    if words.size == 8:
        return put_floats(<const uint64_t*>words.data, words, FLOAT64_DIGITS, out)
    return put_floats(<const uint32_t*>words.data, words, FLOAT32_DIGITS, out)


cdef extern char* spti_put_decimals(const Words* words, char* out) noexcept nogil:
    return decimals_apart(put_decimals, words.is_vector, words, out) if is_wide_float(words.dtype) else NULL


# Passes exponents that are like the first, eight at a time. Such a run is converted in vectors.
cdef inline int64_t end_of_run(const uint8_t* exponents, int64_t first, int64_t count) noexcept nogil:
    cdef uint64_t in_every_byte = exponents[first] * 0x0101010101010101ULL
    while first + 8 <= count and load_word(exponents + first) == in_every_byte:
        first += 8
    return first


# Turns significands into floats, or returns False if a significand or an exponent is out of range.
cdef inline bint to_floats(
    word* words, const uint8_t* exponents, const uint8_t* corrections, int64_t count
) noexcept nogil:
    cdef uint8_t highest = 0
    cdef word outside = 0
    cdef int64_t i, run_end, first = 0
    cdef Powers powers
    cdef Power power
    for i in range(count):
        highest = max(highest, exponents[i])
    for i in range(count):
        outside |= excess_of(words[i])
    if outside or highest > LAST_EXPONENT:
        return False
    find_powers(&powers)
    while first < count:
        run_end, power = end_of_run(exponents, first, count), powers.of[exponents[first]]
        for i in range(first, run_end):
            words[i] = to_float(words[i], power)
        first = min(run_end + 8, count)
        for i in range(run_end, first):
            words[i] = to_float(words[i], powers.of[exponents[i]])
    for i in range(count):
        words[i] += <word>corrections[i] - NO_CORRECTION
    return True


cdef bint take_decimals(Body* body, const Array* column) noexcept nogil:
    cdef uint8_t exponents[BLOCK_ROWS]
    cdef uint8_t corrections[BLOCK_ROWS]
    cdef int64_t count = column.length
    cdef Strays strays
    if not (
        take_strays(&body.rest, column, &strays) and take_inner_integers(body, exponents, count, 1)
        and take_inner_integers(body, corrections, count, 1)
        and take_inner_integers(body, column.data, count, column.size)
    ):
        return False
    if column.size == 8:
        return to_floats(<uint64_t*>column.data, exponents, corrections, count) and restore_strays(strays, column)
    return to_floats(<uint32_t*>column.data, exponents, corrections, count) and restore_strays(strays, column)


cdef extern bint spti_take_decimals(Body* body, const Array* column) noexcept nogil:
    return take_apart(take_decimals, body.is_vector, body, column)
