# What the front end asks of a format. Each format fills one of these in, and registry.pyx lists it.

from formats.front.labels cimport Labels
from formats.front.options cimport Format, Options
from formats.front.tensor_file cimport TensorFile
from formats.mlir.literal cimport Literal
from formats.text.rows.header cimport RowSyntax
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport Span
from sptstore.engine.stream.pieces cimport Pieces


# How sure a format is that a file is its own, from the file's first bytes.
cdef enum Match:
    NO_MATCH
    LIKELY  # in spite of a name that suggests another format
    CERTAIN


# One tensor on its way into a file.
cdef struct Writing:
    Job* job
    Pieces* tensor          # in memory, unless the format `writes_unpacked`
    const Options* options
    Stream* stream
    const Labels* labels    # for a format that takes `labels`; or NULL
    const Literal* literal  # in place of the tensor, for a format that takes `element_type`; else NULL
    Stream* old             # the module that the file holds, from its first byte, where that is edited; else NULL


cdef enum Content:
    NO_FILE
    EMPTY_FILE
    ONE_TENSOR   # or nothing that is known to be more
    ANOTHER_KEY  # one named tensor, but not the one that is written
    MODULE       # more, in which the format can `edit` one tensor
    CONTAINER    # anything else, or what cannot be looked into


# What a write would replace. All zeros is no file.
cdef struct OldFile:
    Content content
    Format format
    bint has_comment
    bint has_dim_names
    Labels labels  # only the titles


# Start from all zeros. Lists are words with a space between each two.
cdef struct FileFormat:
    Format number               # set by the registry
    const char* name
    const char* title           # as in "a ... file"
    const char* adapter         # its folder in sptstore/io/adapters, for a format that needs Python; else NULL
    const char* suffixes        # that choose it for writing, and suggest it for reading
    const char* other_suffixes  # that only suggest it
    # Which of the options that only some formats take it does take, by their public names.
    const char* reading_options
    const char* writing_options
    const char* compressions    # the choices for `compression`
    const char* label_titles[2]  # of each dimension, where it cannot hold labels of any title
    bint is_text
    bint is_folder
    bint is_container           # a file may hold any other data beside a tensor
    bint adds_keys              # a write with a key keeps the rest of the file
    bint is_lazy                # a part can be read without the rest
    bint keeps_layout
    bint writes_unpacked
    # Any function may be NULL. `is_suggested` says that the file's name suggests this format. A text format's `head`
    # has no byte order mark.
    Match (*match)(Span head, bint is_suggested) noexcept nogil
    # For a signature that may lie beyond the head.
    bint (*matches_file)(int descriptor) noexcept nogil
    # The stream starts at the file's first byte, and it and the options outlive the file. The caller closes `out`.
    spt_status (*open)(Job* job, Stream* stream, const Options* options, TensorFile** out) noexcept nogil
    RowSyntax rows  # for a format that starts from spti_rows_format; else all zeros
    # NULL for a format that is only read. Whatever cannot be written is refused before the first byte, if that can be
    # known without a spill.
    spt_status (*write)(Writing* writing) noexcept nogil
    # NULL unless the format can change one tensor of `writing.old` and keep the rest.
    spt_status (*edit)(Writing* writing) noexcept nogil
    # For a format whose files may hold more than a tensor: describes the file that `stream` reads from its start.
    spt_status (*inspect)(Job* job, Span head, Stream* stream, Span key, OldFile* old) noexcept nogil
    # Refuses what is wrong with the format's own options, before any work is done.
    spt_status (*check_writing)(Job* job, const Options* options) noexcept nogil
    # Whether these options leave no room for a comment, nor so for dimension names.
    bint (*drops_comment)(const Options* options) noexcept nogil


cdef inline bint is_written(const FileFormat* row) noexcept nogil:
    return row.suffixes != NULL or row.is_folder
