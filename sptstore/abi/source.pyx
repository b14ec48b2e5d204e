from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open
from posix.stat cimport S_ISDIR, S_ISREG, fstat, struct_stat
from posix.unistd cimport close

from formats.archives.unpacking cimport spti_unpack, spti_unpacking_release
from formats.front.dim_names cimport has_dim_names
from formats.front.opening cimport spti_open_file
from formats.front.options cimport spti_dialect_name, spti_field_name
from formats.front.registry cimport spti_format
from formats.front.tensor_file cimport Facts, as_source_error, spti_file_close
from sptstore.abi.call cimport describe_layout
from sptstore.abi.options cimport spti_reading
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport Job, failure, spti_explain, spti_fail_system, spti_poll
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.text cimport Span, Text, span_length, span_of
from sptstore.engine.platform.stamp cimport spti_stamp
from sptstore.engine.transform.symmetry cimport GENERAL, spti_symmetry_name


cdef extern spt_status spti_source_over(Call* call, Source* source, Stream stream, const char* path) noexcept nogil:
    if spti_reading(call, path, &source.reading):
        return failure(&call.job)
    if stream.transfer == NULL:
        call.job.source = spti_stamp(stream.descriptor)
        call.job.source.size = stream.size
    if as_source_error(&call.job, spti_unpack(&call.job, &source.unpacking, &stream, &source.reading)):
        return failure(&call.job)
    source.file = spti_open_file(&call.job, stream, &source.reading)
    return SPT_OK if source.file else failure(&call.job)


cdef spt_status open_descriptor(Job* job, Source* source, const char* path) noexcept nogil:
    while True:
        source.descriptor = open(path, O_RDONLY | O_CLOEXEC)
        source.has_descriptor = source.descriptor >= 0
        if source.has_descriptor:
            return SPT_OK
        if errno != EINTR:
            return spti_fail_system(job, "cannot open the file")
        if spti_poll(job, True):
            return failure(job)


cdef extern spt_status spti_source_open(Call* call, Source* source, const char* path) noexcept nogil:
    cdef struct_stat status
    cdef Stream stream
    if open_descriptor(&call.job, source, path):
        return failure(&call.job)
    if fstat(source.descriptor, &status) != 0:
        return spti_fail_system(&call.job, "cannot open the file")
    memset(&stream, 0, sizeof(stream))
    source.is_regular = S_ISREG(status.st_mode)
    stream.descriptor, stream.size = source.descriptor, status.st_size if source.is_regular else 0
    if spti_source_over(call, source, stream, path) and S_ISDIR(status.st_mode):
        return spti_explain(&call.job, "; a folder needs Python, so first run: sptstore convert FOLDER NEW.spt")
    return SPT_OK if source.file else failure(&call.job)


cdef extern void spti_source_close(Source* source) noexcept nogil:
    spti_file_close(source.file)
    spti_unpacking_release(&source.unpacking)
    if source.has_descriptor:
        close(source.descriptor)
    source.file = NULL
    source.has_descriptor = False


# `room` is zeroed, so the copy ends with a NUL.
cdef const char* copy_text(char** room, Span text) noexcept nogil:
    cdef char* copy = room[0]
    if span_length(text):
        memcpy(copy, text.start, span_length(text))
    room[0] += span_length(text) + 1
    return copy


# In an archive, a key starts with the member's name. Either may start at NULL.
cdef const char* copy_key(char** room, Span member, Span key) noexcept nogil:
    cdef const char* start = NULL
    if member.start:
        start = copy_text(room, member)
        room[0][-1] = c'/' if key.start else 0
    if key.start == NULL:
        return start
    cdef const char* rest = copy_text(room, key)
    return start if start else rest


cdef extern spt_status spti_source_facts(Call* call, const Source* source, spt_facts** out) noexcept nogil:
    cdef const Facts* known = &source.file.facts
    cdef Text layout
    describe_layout(&layout, &known.layout)
    cdef int64_t text_size = layout.length + 1 + span_length(known.comment) + 1 + span_length(known.key) + 1
    text_size += span_length(known.dim_names) + 1 + span_length(source.unpacking.member) + 1
    cdef spt_facts* facts = <spt_facts*>spti_allocate(&call.job, 1, sizeof(spt_facts) + text_size)
    if facts == NULL:
        return failure(&call.job)
    cdef char* room = <char*>(facts + 1)
    facts.format, facts.dtype = spti_format(source.file.format).name, known.dtype
    facts.ndim, facts.has_shape = known.ndim, known.has_shape
    if known.has_shape:
        memcpy(facts.shape, known.shape, known.ndim * sizeof(int64_t))
    facts.entries, facts.listed = known.entries, known.rows
    facts.symmetry, facts.warning = spti_symmetry_name(known.symmetry or GENERAL), known.extras
    if known.field:
        facts.field = spti_field_name(known.field)
    if known.dialect:
        facts.dialect = spti_dialect_name(known.dialect)
    if source.unpacking.has_others and not facts.warning:
        facts.warning = "the archive's other members"
    facts.key = copy_key(&room, source.unpacking.member, known.key)
    if has_dim_names(known.dim_names):
        facts.dim_names = copy_text(&room, known.dim_names)
    facts.layout = copy_text(&room, span_of(layout.data))
    facts.comment, facts.comment_size = copy_text(&room, known.comment), span_length(known.comment)
    out[0] = facts
    return SPT_OK
