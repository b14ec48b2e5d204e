from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memset, strlen

from formats.front.options cimport Options
from formats.front.stash cimport spti_stash_read
from formats.mlir.blob cimport ALIGNMENT_SIZE
from formats.mlir.definitions cimport Definition, spti_look_up
from formats.mlir.element cimport value_dtype
from formats.mlir.literal cimport RESOURCE, USUAL_NOTATION, Literal, spti_literal_release
from formats.mlir.literal_printer cimport spti_literal_print_body
from formats.mlir.literal_reader cimport Body
from formats.mlir.literal_tensor cimport spti_literal_to_tensor
from formats.mlir.module.constants cimport Constant, Module, constant_at, constant_count
from formats.mlir.module.keys cimport spti_module_pick
from formats.mlir.module.outline cimport outline_lexer
from formats.mlir.module.reading cimport VALUES, spti_module_close, spti_module_open, spti_module_read
from formats.mlir.writer cimport spti_literal_to_write
from formats.text.rows.lines cimport CHUNK_SIZE
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_LAYOUT, SPT_NO_DTYPE, SPT_OK
from sptstore.engine.base.array cimport release_array
from sptstore.engine.base.job cimport Job, failure, spti_fail, spti_poll
from sptstore.engine.base.lexer cimport Lexer, spti_file_offset, spti_take_string
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, Stream, contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport (
    Quote, Span, Text, clear_text, is_same_text, span_between, span_length, span_of, spti_append, spti_quote,
    spti_tuple_text,
)
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.pack.duplicates cimport FIRST
from sptstore.engine.stream.pieces cimport shape_of


cdef struct Edit:
    Job* job
    Stream* target
    Module module
    const Constant* constant
    Body body
    Literal old
    Literal made
    Bytes text
    int64_t copied     # the offset in the original up to which it has been dealt with
    Bytes new_name     # of a resource that the constant shared, and now gets a copy of
    int64_t suffix_at  # where its use gets the end of that name, or INT64_MAX


cdef int64_t offset_of(const Edit* edit, const char* place) noexcept nogil:
    cdef Lexer lexer = outline_lexer(edit.job, &edit.module.outline, place)
    return spti_file_offset(&lexer, place)


cdef spt_status check_options(Edit* edit, const Options* options) noexcept nogil:
    cdef Span element_type = contents(&edit.old.element_name)
    cdef Quote quote
    if options.comment.start:
        return spti_fail(edit.job, SPT_ERROR_ARGUMENT, "only the constant of a module changes; leave `comment` out")
    if options.element_type.start and not is_same_text(options.element_type, element_type):
        return spti_fail(
            edit.job, SPT_ERROR_ARGUMENT,
            "the constant keeps its element type; set `element_type` to %q, or leave it out",
            spti_quote(&quote, element_type))
    if options.given.omit_encoding and edit.old.has_layout:
        return spti_fail(edit.job, SPT_ERROR_ARGUMENT, "the constant keeps its encoding; leave `encoding` out")
    return SPT_OK


cdef spt_status check_shape(Edit* edit, const Writing* writing) noexcept nogil:
    cdef int ndim = writing.literal.ndim if writing.literal else writing.tensor.layout.ndim
    cdef const int64_t* shape = <const int64_t*>writing.literal.shape if writing.literal else shape_of(writing.tensor)
    cdef Text wanted, given
    if ndim == edit.old.ndim and memcmp(shape, edit.old.shape, ndim * sizeof(int64_t)) == 0:
        return SPT_OK
    return spti_fail(
        edit.job, SPT_ERROR_LAYOUT, "the constant has the shape %s, but the tensor has %s",
        spti_tuple_text(&wanted, edit.old.shape, edit.old.ndim), spti_tuple_text(&given, shape, ndim))


# The type may ask more of the values than their element type does.
cdef spt_status check_values(Edit* edit) noexcept nogil:
    cdef const char* values = edit.made.values.data
    cdef int64_t size = edit.made.values.size, length = edit.made.values.length
    cdef Tensor* packed = NULL
    if edit.old.scalable and length > 1 and memcmp(values, values + size, (length - 1) * size):
        return spti_fail(edit.job, SPT_ERROR_LAYOUT, "the constant is a scalable vector, whose values must be equal")
    if not edit.old.has_layout or value_dtype(&edit.made.element) == SPT_NO_DTYPE:
        return SPT_OK
    cdef spt_status status = spti_literal_to_tensor(
        edit.job, &edit.made, SPT_NO_DTYPE, &edit.old.layout, FIRST, &packed)
    spti_tensor_release(packed)
    return status


cdef spt_status prepare(Edit* edit, const Writing* writing) noexcept nogil:
    cdef Job* job = edit.job
    cdef int64_t number = 0
    if (
        spti_module_open(job, writing.old, &edit.module)
        or spti_module_pick(job, &edit.module, writing.options.key, False, &number)
        or spti_module_read(job, &edit.module, number, VALUES, &edit.old, &edit.body)
    ):
        return failure(job)
    edit.constant = constant_at(&edit.module, number)
    # Reading them showed their notation, and that they are sound.
    release_array(&edit.old.values)
    release_array(&edit.old.indices)
    return (
        check_options(edit, writing.options) or check_shape(edit, writing)
        or spti_literal_to_write(
            writing, edit.old.kind, contents(&edit.old.element_name), False, edit.old.notation != RESOURCE, &edit.made)
        or check_values(edit)
    )


# By name, so that no other constant changes whether or not mlir-opt splits the file at its lines of dashes.
cdef int64_t count_users(const Module* module, Span name) noexcept nogil:
    cdef int64_t number, users = 0
    for number in range(constant_count(module)):
        users += is_same_text(constant_at(module, number).resource_name, name)
    return users


cdef bint is_taken(const Module* module, Span name) noexcept nogil:
    cdef const char* end = contents(&module.outline.text).end
    return spti_look_up(&module.resources, name, end) != NULL or count_users(module, name) > 0


# As MLIR does, it adds `_1`, `_2` and so on.
cdef spt_status choose_new_name(Edit* edit) noexcept nogil:
    cdef Span name = edit.constant.resource_name
    cdef int64_t number = 0
    cdef Text suffix
    while number == 0 or is_taken(&edit.module, contents(&edit.new_name)):
        number += 1
        clear_text(&suffix)
        spti_append(&suffix, "_%ld", number)
        edit.new_name.length = 0
        if spti_bytes_append(edit.job, &edit.new_name, name) or spti_bytes_append(
            edit.job, &edit.new_name, span_of(suffix.data)
        ):
            return failure(edit.job)
    edit.suffix_at = offset_of(edit, name.end)
    return SPT_OK


cdef spt_status copy_range(Edit* edit, int64_t begin, int64_t end) noexcept nogil:
    cdef char* chunk = <char*>spti_allocate(edit.job, min(end - begin, <int64_t>CHUNK_SIZE), 1)
    cdef spt_status status = SPT_OK if chunk else failure(edit.job)
    cdef int64_t size
    while status == SPT_OK and begin < end:
        size = min(end - begin, <int64_t>CHUNK_SIZE)
        status = (
            spti_stash_read(edit.job, &edit.module.outline.original, begin, chunk, size)
            or spti_write(edit.job, edit.target, span_between(chunk, chunk + size)) or spti_poll(edit.job, False)
        )
        begin += size
    free(chunk)
    return status


# Resources may stand before their uses or after them, so a use's new name is put in wherever it is passed.
cdef spt_status copy_up_to(Edit* edit, int64_t end) noexcept nogil:
    cdef int64_t begin = edit.copied
    cdef Span suffix = contents(&edit.new_name)
    edit.copied = end
    if not begin <= edit.suffix_at < end:
        return copy_range(edit, begin, end)
    suffix.start += span_length(edit.constant.resource_name)
    return (
        copy_range(edit, begin, edit.suffix_at) or spti_write(edit.job, edit.target, suffix)
        or copy_range(edit, edit.suffix_at, end)
    )


cdef spt_status write_values(Edit* edit) noexcept nogil:
    cdef bint is_splat = edit.made.values.length != edit.made.count
    return (
        spti_literal_print_body(
            edit.job, &edit.made, USUAL_NOTATION if is_splat else edit.old.notation, &edit.text, edit.target)
        or spti_write(edit.job, edit.target, contents(&edit.text))
    )


cdef spt_status replace_range(Edit* edit, int64_t begin, int64_t end) noexcept nogil:
    if copy_up_to(edit, begin):
        return failure(edit.job)
    edit.copied = end
    return write_values(edit)


# The new entry follows the old one, and is laid out like it. The offsets are of the old one's values.
cdef spt_status add_resource(Edit* edit, int64_t begin, int64_t end) noexcept nogil:
    cdef Span name = edit.constant.resource.name
    cdef const char* indent = name.start - 1 if name.end[0] == c'"' else name.start
    while indent[-1] in (c' ', c'\t', c'\n', c'\r'):
        indent -= 1
    return (
        choose_new_name(edit) or copy_up_to(edit, end) or spti_write(edit.job, edit.target, span_of('",'))
        or spti_write(edit.job, edit.target, span_between(indent, name.start))
        or spti_write(edit.job, edit.target, contents(&edit.new_name))
        or copy_range(edit, offset_of(edit, name.end), begin) or write_values(edit)
    )


cdef spt_status replace_resource(Edit* edit) noexcept nogil:
    cdef const Definition* resource = edit.constant.resource
    cdef Lexer lexer = outline_lexer(edit.job, &edit.module.outline, resource.value)
    cdef Span blob
    if spti_take_string(&lexer, &blob):
        return failure(edit.job)
    cdef int64_t begin = offset_of(edit, resource.value) + strlen('"0x') + 2 * ALIGNMENT_SIZE
    if count_users(&edit.module, resource.name) > 1:
        return add_resource(edit, begin, offset_of(edit, blob.end))
    return replace_range(edit, begin, offset_of(edit, blob.end))


cdef spt_status replace_body(Edit* edit) noexcept nogil:
    return replace_range(edit, offset_of(edit, edit.body.inside.start - 1) + 1, offset_of(edit, edit.body.inside.end))


cdef extern spt_status spti_edit_module(Writing* writing) noexcept nogil:
    cdef Edit edit
    memset(&edit, 0, sizeof(edit))
    edit.job, edit.target, edit.suffix_at = writing.job, writing.stream, INT64_MAX
    cdef spt_status status = (
        prepare(&edit, writing) or (replace_resource(&edit) if edit.constant.resource else replace_body(&edit))
        or copy_up_to(&edit, edit.module.outline.original.size)
    )
    spti_module_close(&edit.module)
    spti_literal_release(&edit.old)
    spti_literal_release(&edit.made)
    spti_buffer_release(edit.text.buffer)
    spti_buffer_release(edit.new_name.buffer)
    return status
