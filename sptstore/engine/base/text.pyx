from libc.stdio cimport sprintf


cdef enum:
    QUOTED_BYTES = 40  # each may take four characters


cdef extern void spti_append(Text* text, const char* pattern, ...) noexcept nogil:
    cdef va_list arguments
    va_start(arguments, pattern)
    cdef int added = vsnprintf(text.data + text.length, TEXT_CAPACITY - text.length, pattern, arguments)
    va_end(arguments)
    text.length = min(text.length + added, TEXT_CAPACITY - 1)


cdef extern const char* spti_tuple_text(Text* text, const int64_t* items, int count) noexcept nogil:
    cdef int i
    clear_text(text)
    spti_append(text, "(")
    for i in range(count):
        if i:
            spti_append(text, ", ")
        spti_append(text, "%ld", items[i])
    spti_append(text, ")")
    return text.data


cdef extern const char* spti_quote(Quote* quote, Span span) noexcept nogil:
    cdef char* out = quote.data + sprintf(quote.data, "'")
    cdef unsigned char byte
    cdef int64_t i
    for i in range(min(span_length(span), <int64_t>QUOTED_BYTES)):
        byte = span.start[i]
        if c' ' <= byte <= c'~':
            out += sprintf(out, "%c", byte)
        else:
            out += sprintf(out, "\\x%02x", byte)
    if span_length(span) > QUOTED_BYTES:
        out += sprintf(out, "...")
    sprintf(out, "'")
    return quote.data
