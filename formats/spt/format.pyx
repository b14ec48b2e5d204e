from libc.stdint cimport uint32_t
from libc.string cimport memcpy, strcmp

from formats.front.banner cimport spti_choose_banner
from formats.front.file_format cimport CERTAIN, NO_MATCH, Match, Writing
from formats.front.labels cimport Labels
from formats.front.options cimport Options, comment_to_write, dim_names_to_write
from formats.front.tensor_file cimport Facts, TensorFile, spti_file_new
from formats.spt cimport CHECKSUM_SIZE
from formats.spt.checksum cimport spti_checksum
from formats.spt.file cimport (
    SptFile, spti_spt_close, spti_spt_labels, spti_spt_open, spti_spt_recognises, spti_spt_spill,
)
from formats.spt.header cimport Notes, spti_arrays_size
from formats.spt.input cimport is_called_back, is_seekable, spti_take_at
from formats.spt.load cimport spti_spt_load
from formats.spt.save cimport spti_spt_save
from formats.spt.sink cimport spti_spt_save_pieces, test_pattern
from formats.spt.stored cimport spti_spt_stored
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, saturated_product, spt_status
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.stream cimport Stream, contents
from sptstore.engine.base.text cimport Span, span_length
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.stored cimport Stored
from sptstore.engine.model.tensor cimport Tensor, deliver, without_gaps
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.flow cimport UNKNOWN, Flow
from sptstore.engine.stream.pieces cimport Pieces
from sptstore.engine.transform.symmetry cimport GENERAL
from sptstore.engine.transform.triangle cimport spti_expand_triangle


cdef struct OpenSpt:
    TensorFile file
    SptFile* spt
    bint maps
    bint is_on_disk  # and so can be written over
    uint32_t header_checksum


cdef Match match_spt(Span head, bint _is_suggested) noexcept nogil:
    return CERTAIN if spti_spt_recognises(head) else NO_MATCH


# A file that was copied over this one has sound blocks, which must not be read by the old header.
cdef spt_status check_unchanged(Job* job, const OpenSpt* own) noexcept nogil:
    cdef uint32_t found = own.header_checksum
    if own.is_on_disk and spti_take_at(
        job, &own.spt.input.stream, own.spt.after_header - CHECKSUM_SIZE, <char*>&found, CHECKSUM_SIZE
    ):
        return failure(job)
    if found != own.header_checksum:
        return spti_fail(job, SPT_ERROR_FORMAT, "the file has changed since it was opened; open it again")
    return SPT_OK


cdef spt_status load_spt(TensorFile* file, Job* job, const Layout* _goal, Tensor** out) noexcept nogil:
    cdef OpenSpt* own = <OpenSpt*>file
    cdef const Facts* facts = &file.facts
    cdef Tensor* stored = NULL
    if check_unchanged(job, own) or spti_spt_load(job, own.spt, own.maps, &stored):
        return failure(job)
    if facts.is_triangle:
        return spti_expand_triangle(job, stored, facts.symmetry, facts.side, &facts.layout, out)
    return deliver(SPT_OK, stored, out)


cdef spt_status describe_arrays(TensorFile* file, Job* job, Stored* stored) noexcept nogil:
    cdef OpenSpt* own = <OpenSpt*>file
    if file.facts.layout.levels:
        spti_spt_stored(own.spt, stored)
    return check_unchanged(job, own)


# The entries come from the stored arrays. A pipe has those one after another, so it must first be copied to disk.
cdef spt_status prepare_flow(TensorFile* file, const Budget* budget, Flow** _out) noexcept nogil:
    return spti_spt_spill(budget, (<OpenSpt*>file).spt)


cdef spt_status read_labels(TensorFile* file, Job* job, Labels* labels) noexcept nogil:
    return spti_spt_labels(job, (<OpenSpt*>file).spt, labels)


cdef void release_spt(TensorFile* file) noexcept nogil:
    spti_spt_close((<OpenSpt*>file).spt)


cdef void describe(const SptFile* spt, Facts* facts) noexcept nogil:
    cdef const Tensor* outline = spt.header.outline
    cdef const Notes* notes = &spt.header.notes
    cdef int i
    facts.ndim, facts.has_shape, facts.dtype, facts.layout = outline.layout.ndim, True, spt.dtype, outline.layout
    memcpy(facts.shape, outline.shape, sizeof(facts.shape))
    facts.comment, facts.field, facts.is_triangle = notes.comment, notes.banner.field, notes.banner.is_triangle
    if span_length(notes.dim_names):
        facts.dim_names = notes.dim_names
    if notes.banner.field or notes.banner.symmetry:
        facts.symmetry = notes.banner.symmetry or GENERAL
    facts.entries = facts.rows = outline.values.length
    facts.stored_size = spti_arrays_size(&spt.header)
    for i in range(spt.array_count):
        facts.longest = max(facts.longest, spt.arrays[i].rows)
    if facts.is_triangle:
        facts.entries, facts.longest = UNKNOWN, saturated_product(facts.longest, 2)


cdef spt_status open_spt(Job* job, Stream* stream, const Options* options, TensorFile** out) noexcept nogil:
    cdef TensorFile* file = spti_file_new(job, sizeof(OpenSpt))
    cdef OpenSpt* own = <OpenSpt*>file
    out[0] = file
    if file == NULL or spti_spt_open(job, stream, &own.spt):
        return failure(job)
    file.load, file.flow, file.stored, file.release = load_spt, prepare_flow, describe_arrays, release_spt
    file.labels = read_labels
    own.is_on_disk = is_seekable(stream) and not is_called_back(stream)
    own.maps = options.given.mmap and own.is_on_disk
    own.header_checksum = spti_checksum(0, contents(&own.spt.header_bytes), own.spt.is_vector)
    own.spt.dtype = options.dtype or own.spt.dtype
    describe(own.spt, &file.facts)
    return SPT_OK


cdef spt_status write_spt(Writing* writing) noexcept nogil:
    cdef const char* compression = writing.options.given.compression
    cdef bint is_packed = compression == NULL or strcmp(compression, "packed") == 0
    cdef Pieces* tensor = writing.tensor
    cdef Notes notes
    notes.comment, notes.dim_names = comment_to_write(writing.options), dim_names_to_write(writing.options)
    if spti_choose_banner(writing.options, tensor, &notes.banner):
        return failure(writing.job)
    if tensor.whole == NULL:
        return spti_spt_save_pieces(writing.stream, tensor, is_packed, &notes, writing.labels)
    test_pattern(&notes, &without_gaps(tensor.whole).values, &tensor.layout)
    return spti_spt_save(writing.job, writing.stream, tensor.whole, is_packed, &notes, writing.labels)


cdef extern void spti_spt_format(FileFormat* row) noexcept nogil:
    row.name = "spt"
    row.title, row.suffixes = ".spt", ".spt"
    row.reading_options = "triangle"
    row.writing_options = "compression labels dim_names field symmetry"
    row.compressions = "packed none"
    row.is_lazy = row.keeps_layout = row.writes_unpacked = True
    row.match, row.open, row.write = match_spt, open_spt, write_spt
