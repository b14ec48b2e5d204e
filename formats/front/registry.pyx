from libc.stdio cimport snprintf
from libc.string cimport memset, strcspn

from formats.front.containers cimport ends_in_any_case, spti_without_compression
from formats.front.file_format cimport is_written, CERTAIN, NO_MATCH, Match
from formats.front.option_check cimport spti_list_given
from formats.front.options cimport UNSTATED_FORMAT
from formats.front.python_formats cimport (
    spti_hdf5_format, spti_mat_format, spti_npz_format, spti_tenx_format, spti_zarr_format,
)
from formats.mlir.format cimport spti_mlir_format
from formats.spt.format cimport spti_spt_format
from formats.text.edges.format cimport spti_edges_format
from formats.text.grid.format cimport spti_grid_format
from formats.text.metis.format cimport spti_metis_format
from formats.text.mtx.format cimport spti_mtx_format
from formats.text.rb.format cimport spti_rb_format
from formats.text.rows.lines cimport without_byte_order_mark
from formats.text.table.format cimport spti_table_format
from formats.text.tns.format cimport spti_tns_format
from formats.text.triplets.format cimport spti_smat_format, spti_tri_format
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport spti_explain, spti_fail
from sptstore.engine.base.text cimport (
    Quote, clear_text, is_same_text, span_between, span_length, span_of, spells, spti_append, spti_quote,
)


ctypedef void (*RowFiller)(FileFormat* row) noexcept nogil


cdef extern FileFormat spti_format(Format format) noexcept nogil:
    cdef RowFiller* filler = [
        spti_mtx_format,
        spti_tns_format,
        spti_mlir_format,
        spti_spt_format,
        spti_table_format,
        spti_grid_format,
        spti_edges_format,
        spti_metis_format,
        spti_smat_format,
        spti_tri_format,
        spti_rb_format,
        spti_hdf5_format,
        spti_npz_format,
        spti_mat_format,
        spti_zarr_format,
        spti_tenx_format,
        NULL,
    ]
    cdef FileFormat row
    memset(&row, 0, sizeof(row))
    row.number = format
    while filler[0] and format > 1:
        filler, format = filler + 1, format - 1
    if filler[0] and format == 1:
        filler[0](&row)
    return row


cdef inline Span words_of(const char* words) noexcept nogil:
    return span_of(words if words else <const char*>"")


cdef Span take_word(Span* words) noexcept nogil:
    cdef Span word = span_between(words.start, words.start + strcspn(words.start, " "))
    words.start = word.end + (word.end < words.end)
    return word


cdef bint is_listed(Span word, const char* listed) noexcept nogil:
    cdef Span words = words_of(listed)
    while span_length(words):
        if is_same_text(take_word(&words), word):
            return True
    return False


cdef extern Format spti_format_named(Span name) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    while name.start and next_format(&row):
        if spells(name, row.name):
            return row.number
    return UNSTATED_FORMAT


cdef bint ends_with_one_of(Span name, const char* listed) noexcept nogil:
    cdef Span suffix, suffixes = words_of(listed)
    cdef char word[16]
    while span_length(suffixes):
        suffix = take_word(&suffixes)
        snprintf(word, sizeof(word), "%.*s", <int>span_length(suffix), suffix.start)
        if ends_in_any_case(name, word):
            return True
    return False


cdef extern Format spti_format_of_name(Span name, bint for_writing) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    name = spti_without_compression(name)
    while next_format(&row):
        if ends_with_one_of(name, row.suffixes) or (not for_writing and ends_with_one_of(name, row.other_suffixes)):
            return row.number
    return UNSTATED_FORMAT


cdef extern Format spti_detect_format(Span head, const Stream* stream, Format suggested) noexcept nogil:
    cdef Format best = suggested
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    cdef Match found, surest = NO_MATCH
    cdef Span text = without_byte_order_mark(head)
    while next_format(&row):
        # A banner or a header may follow any length of comments. The reader of rows finds it, or refuses the file.
        if best == UNSTATED_FORMAT and row.rows.read_header:
            best = row.number
        found = row.match(text if row.is_text else head, row.number == suggested) if row.match else NO_MATCH
        if row.matches_file and stream and stream.transfer == NULL and row.matches_file(stream.descriptor):
            found = CERTAIN
        # A binary signature is surer than a banner, since a file's user block may start with any text.
        if found and (found > surest or (found == surest and (row.number == suggested or not row.is_text))):
            best, surest = row.number, found
    return best


cdef void add_to_list(Text* text, const char* spaced) noexcept nogil:
    cdef Span word, words = words_of(spaced)
    while span_length(words):
        word = take_word(&words)
        if text.length:
            spti_append(text, ", ")
        spti_append(text, "%.*s", <int>span_length(word), word.start)


cdef extern const char* spti_list_formats(Text* text, bint are_written) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    clear_text(text)
    while next_format(&row):
        if is_written(&row) == are_written:
            add_to_list(text, row.name)
    return text.data


cdef extern const char* spti_list_suffixes(Text* text, bint lacks_python) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    clear_text(text)
    while next_format(&row):
        if not (lacks_python and row.adapter):
            add_to_list(text, row.suffixes)
    return text.data


cdef extern bint spti_takes_option(const FileFormat* row, const char* option, bint for_writing) noexcept nogil:
    if for_writing and spells(span_of(option), "compression"):
        return row.compressions != NULL
    return is_listed(span_of(option), row.writing_options if for_writing else row.reading_options)


cdef extern bint spti_holds_label(const FileFormat* row, int dimension, Span title) noexcept nogil:
    if not spti_takes_option(row, "labels", True):
        return False
    # The writer of a format with fixed titles refuses a higher rank.
    return row.label_titles[0] == NULL or dimension > 1 or is_listed(title, row.label_titles[dimension])


# Replaces the text with the titles of the formats that take an option. It stays empty if the option is for all.
cdef void list_takers(Text* text, const char* option, bint for_writing) noexcept nogil:
    cdef FileFormat row = spti_format(UNSTATED_FORMAT)
    cdef const char* last = NULL
    clear_text(text)
    while next_format(&row):
        if spti_takes_option(&row, option, for_writing):
            if last:
                spti_append(text, ", %s" if text.length else "%s", last)
            last = row.title
    if last:
        spti_append(text, " and %s" if text.length else "%s", last)


cdef extern spt_status spti_check_format_options(
    Job* job, const Options* options, const FileFormat* row, bint for_writing
) noexcept nogil:
    cdef const char* compression = options.given.compression if for_writing else NULL
    cdef char option[32]
    cdef Text given, takers
    cdef Span word, words = span_of(spti_list_given(&given, options))
    cdef Quote quote
    cdef spt_status status
    while span_length(words):
        word = take_word(&words)
        snprintf(option, sizeof(option), "%.*s", <int>span_length(word), word.start)
        if spti_takes_option(row, option, for_writing):
            continue
        list_takers(&takers, option, for_writing)
        if takers.length == 0:
            continue
        # What is read is not what the caller took it for, whereas what is written is the caller's own choice.
        status = spti_fail(
            job, SPT_ERROR_ARGUMENT if for_writing else SPT_ERROR_FORMAT,
            "`%s` is for %s files, and this is %s; leave it out", option, takers.data, row.title)
        if row.is_text and spells(word, "compression"):
            spti_explain(job, ", and end the name with .gz to compress text")
        return status
    if compression == NULL or is_listed(span_of(compression), row.compressions):
        return SPT_OK
    return spti_fail(
        job, SPT_ERROR_ARGUMENT, "`compression` of %s files is one of: %s, not %q",
        row.title, row.compressions, spti_quote(&quote, span_of(compression)))
