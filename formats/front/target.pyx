from libc.stdio cimport SEEK_END, SEEK_SET
from libc.string cimport memset
from posix.unistd cimport lseek

from formats.front.containers cimport spti_container_of, spti_without_compression
from formats.front.dim_names cimport has_dim_names
from formats.front.file_format cimport (
    ANOTHER_KEY, CONTAINER, EMPTY_FILE, MODULE, NO_FILE, ONE_TENSOR, FileFormat, is_written,
)
from formats.front.labels cimport LabelColumn, NameCursor, spti_labels_add, spti_labels_release
from formats.front.opening cimport Opening, spti_read_head
from formats.front.options cimport comment_to_write, dim_names_to_write
from formats.front.registry cimport (
    spti_check_format_options, spti_detect_format, spti_format, spti_format_of_name, spti_list_suffixes,
    spti_takes_option,
)
from formats.front.tensor_file cimport TensorFile, spti_file_close
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.job cimport failure, recover, spti_explain, spti_fail, spti_fail_system, take_failure
from sptstore.engine.base.locks cimport close_locked
from sptstore.engine.base.output cimport spti_open_replaced
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport Quote, Span, Text, is_same_text, span_length, span_of, spti_quote
from sptstore.engine.platform.stamp cimport spti_stamp


cdef extern spt_status spti_choose_target_format(Job* job, const char* name, Options* options) noexcept nogil:
    cdef Span whole = span_of(name if name else <const char*>"")
    cdef Text suffixes
    options.suffix = spti_format_of_name(whole, False)
    options.format = options.format or spti_format_of_name(whole, True)
    cdef FileFormat row = spti_format(options.format)
    cdef bint is_compressed = spti_without_compression(whole).end != whole.end
    if row.name == NULL:
        return spti_fail(
            job, SPT_ERROR_FORMAT, "the format to write is unknown; end the name with one of %s, or give `format`",
            spti_list_suffixes(&suffixes, options.lacks_python))
    if options.lacks_python and (row.adapter or (is_compressed and options.given.format == NULL)):
        return spti_fail(
            job, SPT_ERROR_FORMAT,
            "the %s format needs Python to write; write .spt, and then run: sptstore convert FILE.spt TARGET",
            row.title if row.adapter else <const char*>"compressed")
    if not is_written(&row):
        return spti_fail(job, SPT_ERROR_ARGUMENT, "%s files are only read; choose another `format`", row.title)
    return spti_check_format_options(job, options, &row, True) or (
        row.check_writing(job, options) if row.check_writing else SPT_OK)


cdef spt_status note_titles(Job* job, TensorFile* file, Labels* titles) noexcept nogil:
    cdef const LabelColumn* column
    cdef NameCursor cursor
    cdef Labels labels
    cdef int number
    memset(&labels, 0, sizeof(labels))
    cdef spt_status status = file.labels(file, job, &labels)
    for number in range(labels.count):
        column = &labels.columns[number]
        status = status or spti_labels_add(job, NULL, titles, column.dimension, contents(&column.title), 0, &cursor)
    spti_labels_release(&labels)
    return status


cdef spt_status inspect_tensor(Opening* source, const FileFormat* row, OldFile* old) noexcept nogil:
    cdef TensorFile* file = NULL
    source.options.keeps_comment = True
    cdef spt_status status = row.open(source.job, &source.stream, &source.options, &file)
    if status == SPT_OK:
        old.has_comment, old.has_dim_names = span_length(file.facts.comment) > 0, has_dim_names(file.facts.dim_names)
        if file.facts.extras:
            old.content = CONTAINER
        if file.labels:
            status = note_titles(source.job, file, &old.labels)
    spti_file_close(file)
    # Nothing can be had from a file that does not open.
    if recover(source.job, status, SPT_ERROR_FORMAT) or recover(source.job, status, SPT_ERROR_LIMIT):
        return SPT_OK
    return status


cdef extern spt_status spti_inspect_stream(Job* job, Stream stream, Target* target) noexcept nogil:
    cdef OldFile* old = &target.old
    cdef Opening source
    memset(&source, 0, sizeof(source))
    source.job, source.stream, source.options.suffix = job, stream, target.options.suffix
    if spti_read_head(&source):
        return failure(job)
    old.format = spti_detect_format(source.head, &stream, target.options.suffix)
    cdef FileFormat row = spti_format(old.format)
    old.content = CONTAINER if row.adapter or spti_container_of(source.head) else ONE_TENSOR
    if span_length(source.head) == 0:
        old.content = EMPTY_FILE
    if old.content != ONE_TENSOR:
        return SPT_OK
    if row.inspect:
        return row.inspect(job, source.head, &source.stream, target.options.key, old)
    return inspect_tensor(&source, &row, old)


cdef spt_status inspect_descriptor(Job* job, Target* target, int descriptor) noexcept nogil:
    cdef Stream stream = Stream(transfer=NULL, context=NULL, descriptor=descriptor, size=lseek(descriptor, 0, SEEK_END))
    cdef Job apart
    if stream.size < 0 or lseek(descriptor, 0, SEEK_SET) < 0:
        return spti_fail_system(job, "cannot read")
    memset(&apart, 0, sizeof(apart))
    apart.threads = 1
    return take_failure(job, &apart) if spti_inspect_stream(&apart, stream, target) else SPT_OK


cdef inline bint has_key(const Target* target) noexcept nogil:
    # The key of a folder chooses files, which are then replaced whole.
    return target.options.key.start != NULL and not spti_format(target.options.format).is_folder


cdef inline bint adds_key(const Target* target) noexcept nogil:
    return has_key(target) and target.old.format == target.options.format and spti_format(target.old.format).adds_keys


cdef inline bint may_destroy(const Target* target) noexcept nogil:
    return target.options.given.overwrite and not target.is_source


cdef extern bint spti_is_edit(const Target* target) noexcept nogil:
    return target.old.content == MODULE and has_key(target) and spti_format(target.options.format).edit != NULL


cdef extern spt_status spti_refuse_loss(Job* job, Target* target, const char* what) noexcept nogil:
    target.is_refused = True
    return spti_fail(
        job, SPT_ERROR_FORMAT, "converting the file onto itself would lose %s; write to another file", what)


cdef spt_status check_content(Job* job, Target* target) noexcept nogil:
    cdef const char* holding = "other data than one tensor that sptstore wrote"
    cdef const OldFile* old = &target.old
    if old.content == NO_FILE or adds_key(target):
        return SPT_OK
    if target.keeps_existing:
        return spti_fail(job, SPT_ERROR_FORMAT, "the file exists; replacing it needs `exist_ok`")
    if old.content == EMPTY_FILE or (may_destroy(target) and not has_key(target)):
        return SPT_OK
    if spti_is_edit(target):
        if target.options.given.overwrite:
            return SPT_OK
        return spti_fail(job, SPT_ERROR_FORMAT, "the file holds a module; changing a constant needs `overwrite`")
    # A file of another kind under a container's name may be a damaged container.
    cdef bint is_suspect = spti_format(target.options.format).is_container and not spti_format(old.format).is_container
    if old.content == ONE_TENSOR and (target.options.given.overwrite or not is_suspect):
        return SPT_OK
    if target.is_source and old.content != ONE_TENSOR:
        return spti_refuse_loss(job, target, "the rest of it")
    if old.content == MODULE:
        holding = "a module that is more than one constant"
    elif old.content == ANOTHER_KEY:
        holding = "a constant of another name"
    if not has_key(target) or old.content == ONE_TENSOR:
        return spti_fail(job, SPT_ERROR_FORMAT, "the file holds %s; replacing it needs `overwrite`", holding)
    return spti_fail(
        job, SPT_ERROR_FORMAT,
        "the file holds %s, which this write cannot keep; write to another file, or replace all of it with "
        "`overwrite` and no `key`", holding)


# `descriptor` reads the old file, and is -1 where there is none or the target is a folder.
cdef spt_status inspect(Job* job, Target* target, int descriptor) noexcept nogil:
    spti_target_release(target)
    target.inspected = spti_stamp(descriptor)
    if may_destroy(target) and not (has_key(target) or target.keeps_existing):
        return SPT_OK
    if target.inspect and target.inspect(target.context, job):
        return failure(job)
    if target.inspect == NULL and descriptor >= 0 and inspect_descriptor(job, target, descriptor):
        return failure(job)
    cdef spt_status status = check_content(job, target)
    target.is_refused = status != SPT_OK
    return status


cdef extern spt_status spti_inspect_target(Job* job, Target* target) noexcept nogil:
    cdef int descriptor = -1
    if target.path == NULL:
        return SPT_OK
    if spti_format(target.options.format).is_folder:
        return inspect(job, target, -1)
    if spti_open_replaced(job, target.path, &descriptor) or descriptor < 0:
        return failure(job)
    cdef spt_status status = inspect(job, target, descriptor)
    close_locked(&descriptor)
    return status


cdef bint is_kept(const Target* target, const LabelColumn* old) noexcept nogil:
    cdef const LabelColumn* new
    cdef int number
    for number in range(target.labels.count if target.labels else 0):
        new = &target.labels.columns[number]
        if (
            (target.axes[new.dimension] if target.is_source and target.axes else new.dimension) == old.dimension
            and is_same_text(contents(&new.title), contents(&old.title))
        ):
            return True
    return False


cdef bint loses_comment(const Target* target) noexcept nogil:
    cdef FileFormat row = spti_format(target.options.format)
    # An empty `comment` asks for the old one to go.
    if not target.old.has_comment or (target.options.comment.start and not target.is_source):
        return False
    return span_length(comment_to_write(&target.options)) == 0 or (
        row.drops_comment != NULL and row.drops_comment(&target.options))


cdef bint loses_dim_names(const Target* target) noexcept nogil:
    cdef FileFormat row = spti_format(target.options.format)
    cdef Span names = dim_names_to_write(&target.options)
    # A format with an orientation names its dimensions itself. Names that are all empty ask for the old ones to go.
    if not target.old.has_dim_names or target.orientation or (names.start and not has_dim_names(names)):
        return False
    return names.start == NULL or not spti_takes_option(&row, "dim_names", True) or (
        row.drops_comment != NULL and row.drops_comment(&target.options))


cdef spt_status refuse_lack(Job* job, Target* target, const char* own, const char* refusal) noexcept nogil:
    if target.is_source:
        return spti_refuse_loss(job, target, own)
    target.is_refused = True
    return spti_fail(job, SPT_ERROR_FORMAT, refusal)


cdef extern spt_status spti_check_annotations(Job* job, Target* target) noexcept nogil:
    cdef const LabelColumn* column
    cdef Quote quote
    cdef int number
    if may_destroy(target) or target.old.content != ONE_TENSOR or adds_key(target):
        return SPT_OK
    for number in range(target.old.labels.count):
        column = &target.old.labels.columns[number]
        if is_kept(target, column):
            continue
        if target.is_source:
            return spti_refuse_loss(job, target, "its labels")
        target.is_refused = True
        spti_fail(
            job, SPT_ERROR_FORMAT, "the file holds the labels %q of dimension %d, which the new one would lack; ",
            spti_quote(&quote, contents(&column.title)), column.dimension)
        return spti_explain(job, "replacing it needs `overwrite`")
    if loses_comment(target):
        return refuse_lack(
            job, target, "its comment",
            "the file holds a comment, which the new one would lack; give a `comment`, or replace it with `overwrite`")
    if loses_dim_names(target):
        return refuse_lack(
            job, target, "the names of its dimensions",
            "the file names its dimensions, and the new one would not; replacing it needs `overwrite`")
    return SPT_OK


cdef inline bint is_same_version(const Stamp* one, const Stamp* other) noexcept nogil:
    return (
        one.is_regular and other.is_regular and one.device == other.device and one.inode == other.inode
        and one.size == other.size and one.modified == other.modified
    )


cdef extern spt_status spti_recheck_target(Job* job, Target* target, int old) noexcept nogil:
    cdef Stamp now = spti_stamp(old)
    if old < 0:
        spti_target_release(target)
    if old < 0 or is_same_version(&now, &target.inspected):
        return SPT_OK
    return inspect(job, target, old) or spti_check_annotations(job, target)


cdef extern void spti_target_release(Target* target) noexcept nogil:
    spti_labels_release(&target.old.labels)
    memset(&target.old, 0, sizeof(OldFile))
