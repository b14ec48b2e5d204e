"""The engine's target and its conversion. Python supplies the streams, and inspects and writes its own formats."""

import os

cimport cython
from libc.string cimport memset

from formats.front.banner cimport Banner, spti_choose_banner
from formats.front.conversion cimport Conversion, spti_convert
from formats.front.dim_names cimport CELLS_BY_FEATURES, FEATURES_BY_CELLS, spti_check_dim_names, spti_orientation
from formats.front.file_format cimport CONTAINER, ONE_TENSOR, FileFormat, Writing
from formats.front.labels cimport Labels
from formats.front.options cimport (
    Options, comment_to_write, dim_names_or, dim_names_to_write, spti_field_name, spti_field_named,
)
from formats.front.registry cimport spti_format, spti_holds_label
from formats.front.save cimport spti_write_tensor
from formats.front.target cimport (
    Target, spti_check_annotations, spti_choose_target_format, spti_inspect_stream, spti_inspect_target, spti_is_edit,
    spti_recheck_target, spti_target_release,
)
from sptstore._core.call cimport Call
from sptstore._core.io.files cimport EngineFile, engine_packing
from sptstore._core.io.flows cimport Pieces, budget_of, new_pieces
from sptstore._core.io.formats cimport Channel, EngineOptions, format_number
from sptstore._core.io.labels cimport EngineLabels
from sptstore._core.io.output cimport AtomicFile, check_output, system_path
from sptstore._core.selection cimport Selection, engine_selection
from sptstore._core.spans cimport decoded, decoded_dim_names, encoded, span_of_bytes
from sptstore._core.tensor cimport engine_literal
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.output cimport stream_of
from sptstore.engine.base.text cimport Span
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.pieces cimport Pieces as EnginePieces
from sptstore.engine.transform.symmetry cimport spti_symmetry_name

from sptstore._core.errors import FormatError, OverwriteError, message_of
from sptstore._core.io.formats import FORMATS

cdef dict ORIENTATIONS = {CELLS_BY_FEATURES: ("cells", "features"), FEATURES_BY_CELLS: ("features", "cells")}


cdef Span dim_names_in(EngineOptions options):
    return dim_names_or(&options.value, span_of_bytes(None))


def orientation_of(dim_names, EngineLabels labels not None):
    """The names "cells" and "features" in the order that a matrix's dimension names or labels show, or None."""
    cdef EngineOptions options = EngineOptions({"dim_names": dim_names})
    return ORIENTATIONS.get(spti_orientation(dim_names_in(options), &labels.value))


cdef spt_status inspect_in_python(void* target, Job* job) noexcept with gil:
    try:
        (<EngineTarget>target).inspect_old(<EngineTarget>target)
    except BaseException as exception:
        return (<Call>job.context).fail_with(exception)
    return SPT_OK


cdef spt_status write_in_python(void* target, Writing* writing) noexcept with gil:
    try:
        (<EngineTarget>target).write_converted(writing)
    except BaseException as exception:
        return (<Call>writing.job.context).fail_with(exception)
    return SPT_OK


@cython.final
cdef class EngineTarget:
    """A place to write, with checked options. `inspect_old` gets it whenever the old file must be described."""

    cdef Target value
    cdef EngineOptions options
    cdef bytes path
    cdef object name
    cdef object inspect_old
    cdef EngineLabels labels
    # While a conversion runs:
    cdef Conversion conversion
    cdef object work
    cdef object write_pieces

    def __cinit__(self, name, path, dict writing not None, inspect_old):
        cdef Call call = Call(path=name)
        self.name, self.inspect_old, self.options = name, inspect_old, EngineOptions(writing)
        self.value.options, self.value.keeps_existing = self.options.value, not writing.get("exist_ok", True)
        self.value.inspect, self.value.write, self.value.context = inspect_in_python, write_in_python, <void*>self
        if path is not None:
            self.value.path = self.path = system_path(path)
        text = os.fsencode(name or "")
        call.check(spti_choose_target_format(&call.job, text, &self.value.options))

    def __dealloc__(self):
        spti_target_release(&self.value)

    cdef int check(self, Call call, spt_status status) except -1:
        try:
            return check_output(call, status)
        except FormatError as error:
            if status == SPT_ERROR_FORMAT and self.value.is_refused:
                raise OverwriteError(message_of(error), self.name) from None
            raise

    @property
    def format(self):
        return FORMATS[spti_format(self.value.options.format).name.decode()]

    @property
    def comment(self):
        """The comment to write: the caller's, or else that of a conversion's source."""
        return decoded(comment_to_write(&self.value.options)) or None

    def dim_names(self, int ndim):
        """The dimension names to write: the caller's, or else those of a conversion's source."""
        cdef Call call = Call(path=self.name)
        cdef Span names = dim_names_to_write(&self.value.options)
        call.check(spti_check_dim_names(&call.job, names, ndim))
        return decoded_dim_names(names)

    def orient(self, dim_names):
        """Say which dimensions a matrix must have here, if any."""
        cdef EngineOptions options = EngineOptions({"dim_names": dim_names})
        self.value.orientation = spti_orientation(dim_names_in(options), NULL)

    def inherit_field(self, str field not None):
        """Say which field the source has, as a conversion does. The writer records it if the values bear it out."""
        text = encoded(field)
        self.value.options.source_field = spti_field_named(span_of_bytes(text))

    def choose_banner(self, Pieces tensor not None):
        """Return the field and the symmetry to record, and whether the tensor has been cut down to its triangle."""
        cdef EnginePieces* pieces = tensor.open()
        cdef Banner banner
        with nogil:
            tensor.call.check(spti_choose_banner(&self.value.options, pieces, &banner))
        field = spti_field_name(banner.field).decode() if banner.field else None
        return field, spti_symmetry_name(banner.symmetry).decode() if banner.symmetry else None, banner.is_triangle

    def holds_label(self, int dimension, str title not None):
        cdef FileFormat row = spti_format(self.value.options.format)
        text = encoded(title)
        return spti_holds_label(&row, dimension, span_of_bytes(text))

    def inspect_stream(self, endpoint, size):
        """Describe the old file from its decompressed bytes, as far as the engine can. Returns the file's format."""
        cdef Call call = Call(1, path=self.name)
        cdef Channel channel = Channel(call, endpoint, size)
        with nogil:
            call.check(spti_inspect_stream(&call.job, channel.stream, &self.value))
        return FORMATS[spti_format(self.value.old.format).name.decode()]

    def describe_old(self, bint is_one_tensor, facts=None, EngineLabels titles=None):
        """Say what an old file holds that the engine cannot look into. The target takes over the titles."""
        self.value.old.content = ONE_TENSOR if is_one_tensor else CONTAINER
        if facts is not None:
            self.value.old.has_comment, self.value.old.has_dim_names = bool(facts.comment), bool(facts.dim_names)
        if titles is not None:
            self.value.old.labels = titles.value
            memset(&titles.value, 0, sizeof(Labels))

    def inspect(self):
        """Refuse what can be refused of the old file before any work is done."""
        cdef Call call = Call(path=self.name)
        self.check(call, spti_inspect_target(&call.job, &self.value))

    def set_labels(self, EngineLabels titles not None):
        """Say which columns of labels the caller gives."""
        self.labels, self.value.labels = titles, &titles.value

    def check_annotations(self):
        """Refuse to destroy the old file's comment, labels or dimension names."""
        cdef Call call = Call(path=self.name)
        self.check(call, spti_check_annotations(&call.job, &self.value))

    def recheck(self, int old):
        """Check the file that `old` reads, once no other writer can change it. True if it is to be edited."""
        cdef Call call = Call(path=self.name)
        self.check(call, spti_recheck_target(&call.job, &self.value, old))
        return spti_is_edit(&self.value)

    def write(self, Call call not None, endpoint, tensor, EngineLabels labels, old, format):
        """Write Pieces or a Literal in a native format, to an `AtomicFile` or another function that writes.

        `old` is the `Source` of a module that is edited. `format` stands in for the target's own, and is then taken
        to show in the file's name. Either may be None.
        """
        cdef Channel module = None if old is None else Channel(call, old.endpoint, old.size)
        cdef Channel channel = Channel(call, endpoint, 0)
        cdef Options options = self.value.options
        cdef Writing writing
        memset(&writing, 0, sizeof(writing))
        if isinstance(endpoint, AtomicFile):  # The engine writes to it without the GIL.
            channel.stream = stream_of(&(<AtomicFile>endpoint).output)
        if format is not None:
            options.format = options.suffix = format_number(format)
        if self.value.orientation:  # The format itself names the dimensions.
            options.given.dim_names = ""
        writing.job, writing.options, writing.stream = &call.job, &options, &channel.stream
        if isinstance(tensor, Pieces):
            writing.tensor = (<Pieces>tensor).open()
        else:
            writing.literal = engine_literal(tensor)
        if labels is not None:
            writing.labels = &labels.value
        if module is not None:
            writing.old = &module.stream
        with nogil:
            call.check(spti_write_tensor(&writing))

    cdef int write_converted(self, Writing* writing) except -1:
        cdef Pieces pieces = new_pieces(self.work)
        cdef EngineLabels carried = EngineLabels()
        cdef int number, count = self.conversion.labels.count if self.conversion.labels else 0
        pieces.value = writing.tensor[0]
        memset(writing.tensor, 0, sizeof(pieces.value))
        if self.conversion.labels:
            carried.borrow(writing.labels)
        try:
            self.write_pieces(pieces, carried, [self.conversion.is_dropped[number] for number in range(count)])
        finally:
            carried.close()
        return 0

    def convert(
        self, work, EngineFile file not None, Selection selection, EngineLabels labels, dict reading not None, packing,
        key, bint is_source, write_pieces
    ):
        """Convert an open file.

        `write_pieces` gets the tensor, the labels that are carried, and for each column of `labels` whether it is
        dropped. Returns whether the matrix was turned, the symmetry that was expanded, and whether it has a layout
        that was asked for.
        """
        cdef Call call = work.call
        cdef const Budget* budget = budget_of(work)
        cdef EngineOptions options = EngineOptions(reading)
        cdef Conversion* conversion = &self.conversion
        cdef bytes source_key = encoded(key)
        cdef spt_status status
        work.keep((file, selection))
        conversion.file, conversion.reading, conversion.key = file.handle, &options.value, span_of_bytes(source_key)
        conversion.packing = engine_packing(call, file.handle.facts.ndim, reading, packing)
        conversion.target, self.value.is_source = &self.value, is_source
        if labels is not None:
            conversion.labels = &labels.value
        conversion.selection = engine_selection(selection)
        self.work, self.write_pieces = work, write_pieces
        with nogil:
            status = spti_convert(conversion, budget)
        self.work = self.write_pieces = None
        self.check(call, status)
        expanded = spti_symmetry_name(conversion.expanded).decode() if conversion.expanded else None
        return conversion.is_turned, expanded, conversion.packing.has_layout
