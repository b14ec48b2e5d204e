from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from formats cimport wants_vector_path
from formats.front.dim_names cimport spti_check_stored_dim_names
from formats.front.labels cimport spti_labels_parse
from formats.front.options cimport PATTERN, Field
from formats.front.stash cimport stash_in_place
from formats.spt cimport (
    ALIGNMENT, CHECKSUM_SIZE, OFFSET_SIZE, SIGNATURE_SIZE, TABLE_ENTRY_SIZE, VERSION, holds, padding_at, signature,
    take_number,
)
from formats.spt.checksum cimport spti_checksum
from formats.spt.encodings cimport COLUMN_HEAD_SIZE
from formats.spt.header cimport Notes, array_size, as_damage, block_count, spti_file_arrays, spti_parse_header
from formats.spt.input cimport (
    input_from, is_called_back, is_seekable, release_input, skip_input, spti_refuse_cut, spti_take, spti_take_at,
    spti_take_some,
)
from formats.spt.sections cimport (
    FACTS_SIZE, is_tagged, spti_find_section, spti_pass_labels, spti_pass_sections, spti_pass_unknown,
    spti_take_contents, spti_take_section,
)
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, saturated_product, saturated_sum
from sptstore.engine.base.job cimport failure, spti_fail, spti_poll
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport span_between, span_length
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.stream.spill_file cimport spti_spill_close, spti_spill_write
from sptstore.engine.transform.symmetry cimport GENERAL, HERMITIAN, Symmetry


cdef enum:
    LETTERS_END = 4  # the rest of the signature shows whether the file was copied as text


cdef extern bint spti_spt_recognises(Span start) noexcept nogil:
    return span_length(start) >= LETTERS_END and memcmp(start.start, signature(), LETTERS_END) == 0


cdef spt_status take_signature(Job* job, Input* input) noexcept nogil:
    cdef char found[SIGNATURE_SIZE]
    cdef uint32_t version = 0
    if spti_take(job, input, found, SIGNATURE_SIZE):
        return failure(job)
    if not spti_spt_recognises(span_between(found, found + SIGNATURE_SIZE)):
        return spti_fail(job, SPT_ERROR_FORMAT, "not an .spt file: it lacks the signature")
    if memcmp(found, signature(), SIGNATURE_SIZE):
        return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged, as by being copied as text; copy it as binary")
    if spti_take(job, input, <char*>&version, sizeof(version)):
        return failure(job)
    if version != VERSION:
        return spti_fail(
            job, SPT_ERROR_FORMAT,
            "the file is of .spt version %u, and only %d is known here; a later sptstore may read it", version, VERSION)
    return SPT_OK


cdef spt_status refuse_facts(Job* job) noexcept nogil:
    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: it has an impossible field or symmetry")


# The dimension names stay in `rest`.
cdef spt_status parse_facts(
    Job* job, const Section* section, Span rest, const Tensor* outline, Notes* notes
) noexcept nogil:
    if not holds(&rest, FACTS_SIZE):
        return refuse_facts(job)
    cdef int field = take_number(&rest, 1)
    cdef int symmetry = take_number(&rest, 1)
    cdef bint is_square = outline.layout.ndim == 2 and outline.shape[0] == outline.shape[1]
    cdef bint is_triangle = is_tagged(section, "FACT")
    if field > <int>PATTERN or symmetry > <int>HERMITIAN or symmetry == <int>GENERAL:
        return refuse_facts(job)
    if (symmetry and not is_square) or (is_triangle and not symmetry):
        return refuse_facts(job)
    notes.banner.field, notes.banner.symmetry, notes.banner.is_triangle = <Field>field, <Symmetry>symmetry, is_triangle
    notes.dim_names = rest
    return spti_check_stored_dim_names(job, rest, outline.layout.ndim)


# Goes on to the contents of the first section after the facts, if there are any.
cdef spt_status take_facts(Job* job, SptFile* file) noexcept nogil:
    if spti_take_section(job, &file.input, &file.section):
        return failure(job)
    if not (is_tagged(&file.section, "fact") or is_tagged(&file.section, "FACT")):
        return SPT_OK
    if spti_take_contents(job, &file.input, &file.section, &file.fact_bytes) or parse_facts(
        job, &file.section, contents(&file.fact_bytes), file.header.outline, &file.header.notes
    ):
        return failure(job)
    file.after_facts = file.input.offset
    return spti_take_section(job, &file.input, &file.section)


cdef spt_status take_header(Job* job, SptFile* file) noexcept nogil:
    if take_signature(job, &file.input) or spti_take_section(job, &file.input, &file.section):
        return failure(job)
    if not is_tagged(&file.section, "HEAD"):
        return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: it does not begin with its header")
    if (
        spti_take_contents(job, &file.input, &file.section, &file.header_bytes)
        or spti_parse_header(job, contents(&file.header_bytes), &file.header)
    ):
        return failure(job)
    file.dtype, file.array_count = file.header.outline.dtype, spti_file_arrays(&file.header, file.arrays)
    file.after_header = file.after_facts = file.input.offset
    return take_facts(job, file) or spti_pass_unknown(job, &file.input, False, &file.section)


cdef extern spt_status spti_take_footer(Job* job, Input* input, int array_count, int64_t* tables) noexcept nogil:
    cdef Span offsets = span_between(<char*>tables, <char*>(tables + array_count))
    cdef uint32_t checksum = 0
    if (
        spti_take(job, input, <char*>tables, span_length(offsets))
        or spti_take(job, input, <char*>&checksum, CHECKSUM_SIZE)
    ):
        return failure(job)
    if checksum != spti_checksum(0, offsets, False):
        return spti_fail(job, SPT_ERROR_FORMAT, "the file is cut short or damaged: its footer fails its checksum")
    return SPT_OK


cdef bint has_room_for_blocks(const FileArray* array) noexcept nogil:
    cdef int64_t heads = saturated_product(block_count(array), array.columns * COLUMN_HEAD_SIZE)
    cdef int64_t size = array.table - array.start
    if array.is_packed:
        return heads <= size <= saturated_sum(heads, array_size(array))
    return size == array_size(array)


# The arrays and their tables must fill the file exactly, which also bounds what its header can claim.
cdef spt_status locate_arrays(Job* job, SptFile* file) noexcept nogil:
    cdef int64_t tables[MAX_FILE_ARRAYS]
    cdef int64_t footer = file.input.stream.size - file.array_count * OFFSET_SIZE - CHECKSUM_SIZE
    cdef Section section = file.section
    cdef FileArray* array
    cdef int i
    if spti_pass_sections(job, &file.input, False, &section):
        return failure(job)
    cdef int64_t offset = file.input.offset
    if footer < offset:
        return spti_refuse_cut(job)
    skip_input(&file.input, footer - offset)
    if spti_take_footer(job, &file.input, file.array_count, tables):
        return failure(job)
    for i in range(file.array_count):
        array = &file.arrays[i]
        array.padding, array.start, array.table = offset, offset + padding_at(offset, array.is_packed), tables[i]
        offset = saturated_sum(array.table, saturated_product(block_count(array), TABLE_ENTRY_SIZE))
        if not array.start <= array.table <= offset <= footer or not has_room_for_blocks(array):
            break
    else:
        if offset == footer:
            return SPT_OK
    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its arrays lack the sizes that its header gives")


cdef extern spt_status spti_spt_open(Job* job, const Stream* stream, SptFile** out) noexcept nogil:
    cdef SptFile* file = <SptFile*>spti_allocate(job, 1, sizeof(SptFile))
    out[0] = NULL
    if file == NULL:
        return failure(job)
    file.input, file.is_vector = input_from(stream, 0), wants_vector_path()
    if take_header(job, file) or (is_seekable(stream) and locate_arrays(job, file)):
        spti_spt_close(file)
        return failure(job)
    if is_seekable(stream):
        release_input(&file.input)
    out[0] = file
    return SPT_OK


cdef extern void spti_spt_close(SptFile* file) noexcept nogil:
    if file:
        spti_tensor_release(<Tensor*>file.header.outline)
        spti_buffer_release(file.header_bytes.buffer)
        spti_buffer_release(file.fact_bytes.buffer)
        release_input(&file.input)
        spti_spill_close(&file.copy)
        free(file)


cdef extern spt_status spti_spt_labels(Job* job, SptFile* file, Labels* labels) noexcept nogil:
    cdef Input again = input_from(&file.input.stream, file.section.offset)
    cdef spt_status status
    cdef const Tensor* outline = file.header.outline
    if not is_tagged(&file.section, "LABL"):
        return SPT_OK
    labels.bytes.size = file.section.length
    if is_called_back(&again.stream):
        status = spti_take_contents(job, &again, &file.section, &labels.bytes.held)
    elif is_seekable(&again.stream):
        stash_in_place(&labels.bytes, &again.stream, file.section.offset, file.section.length)
        status = spti_take_contents(job, &again, &file.section, NULL)
    else:
        status = spti_pass_labels(job, &file.input, True, &file.section, &labels.bytes.held)
    release_input(&again)
    if status == SPT_OK and spti_labels_parse(job, labels, outline.shape, outline.layout.ndim):
        return as_damage(job)
    return status


cdef extern spt_status spti_spt_spill(const Budget* budget, SptFile* file) noexcept nogil:
    cdef Job* job = budget.job
    cdef Stream copy
    cdef Span some = Span(start=NULL, end=NULL)
    if is_seekable(&file.input.stream):
        return SPT_OK
    while True:
        if spti_take_some(job, &file.input, &some):
            return failure(job)
        if span_length(some) == 0:
            break
        if (
            spti_spill_write(budget, &file.copy, file.input.offset - span_length(some), some.start, span_length(some))
            or spti_poll(job, False)
        ):
            return failure(job)
    if file.input.offset - file.section.offset < file.section.length + CHECKSUM_SIZE:
        return spti_refuse_cut(job)
    memset(&copy, 0, sizeof(copy))
    copy.descriptor, copy.size = file.copy.descriptor, file.input.offset
    release_input(&file.input)
    file.input = input_from(&copy, file.section.offset)
    return locate_arrays(job, file)


cdef extern spt_status spti_take_padding(Job* job, SptFile* file, const FileArray* array) noexcept nogil:
    cdef char padding[ALIGNMENT]
    cdef spt_status status
    cdef int i
    memset(padding, 0, sizeof(padding))
    if is_seekable(&file.input.stream):
        status = spti_take_at(job, &file.input.stream, array.padding, padding, array.start - array.padding)
    else:
        status = spti_take(job, &file.input, padding, padding_at(file.input.offset, array.is_packed))
    for i in range(ALIGNMENT):
        if padding[i] and status == SPT_OK:
            return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: the padding before an array is not zero")
    return status


cdef extern spt_status spti_verify_sections(Job* job, SptFile* file) noexcept nogil:
    # A pipe's copy starts later, as the sections before that were verified when they passed.
    cdef Input again = input_from(&file.input.stream, file.section.offset if file.copy.is_open else file.after_facts)
    cdef spt_status status = SPT_OK
    cdef Section section = file.section
    cdef int i
    if not is_seekable(&again.stream):
        return spti_pass_sections(job, &file.input, True, &file.section)
    if not file.copy.is_open:
        status = spti_find_section(job, &again, True, &section)
    status = status or spti_pass_sections(job, &again, True, &section)
    release_input(&again)
    for i in range(file.array_count):
        status = status or spti_take_padding(job, file, &file.arrays[i])
    return status
