from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy, memset

from formats.front.file_format cimport ANOTHER_KEY, CERTAIN, MODULE, NO_MATCH, ONE_TENSOR, Match, OldFile
from formats.front.options cimport Options
from formats.front.tensor_file cimport Facts, TensorFile, spti_file_new, without_last_ending
from formats.mlir.element cimport UNSUPPORTED, value_dtype
from formats.mlir.literal cimport DENSE_LITERAL, Literal, element_count, spti_literal_release
from formats.mlir.literal_reader cimport Body, spti_is_literal_keyword, spti_literal_read_type
from formats.mlir.literal_tensor cimport spti_literal_layout, spti_literal_to_tensor
from formats.mlir.module.constants cimport Module, constant_at, constant_count
from formats.mlir.module.edit cimport spti_edit_module
from formats.mlir.module.keys cimport spti_module_key, spti_module_pick
from formats.mlir.module.outline cimport spti_outline_read
from formats.mlir.module.reading cimport (
    DATA_PRESENT, TYPE_ONLY, VALUES, Thoroughness, spti_module_close, spti_module_open, spti_module_read,
)
from formats.mlir.module.scan cimport spti_module_scan
from formats.mlir.writer cimport spti_check_element_type, spti_write_mlir
from formats.text.rows.lines cimport take_line, without_byte_order_mark
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_ERROR_MEMORY, SPT_NO_DTYPE, SPT_OK, spt_dtype, spt_status
from sptstore.engine.base.job cimport Job, failure, recover, take_failure
from sptstore.engine.base.lexer cimport (
    Lexer, accept_mark, lexer_over, spti_accept, spti_expect_end, spti_identifier, spti_peek, spti_sigil_name,
)
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, Stream, contents, spti_bytes_append
from sptstore.engine.base.text cimport (
    Span, Text, clear_text, span_between, span_length, span_of, spells, spti_append, starts_with,
)
from sptstore.engine.model.layout cimport Layout, is_all_dense, merges_duplicates
from sptstore.engine.model.layout_names cimport COO_UNORDERED, DENSE, spti_family_layout
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.pack.duplicates cimport FIRST, SUM, Duplicates
from sptstore.engine.stream.flow cimport UNKNOWN


cdef struct ModuleFile:
    TensorFile file
    Module module
    int64_t number    # of the chosen constant
    spt_dtype wanted  # or SPT_NO_DTYPE
    Bytes key
    Literal type      # without its values
    Text problem
    Bytes comment


# The other formats' comments start with `#` and `%` too, so `#rank = 3` is not enough.
cdef bint is_definition(Lexer* lexer) noexcept nogil:
    cdef Span name = spti_sigil_name(lexer)
    if span_length(name) == 1 or not spti_accept(lexer, "="):
        return False
    if name.start[0] == c'!' or spti_accept(lexer, "arith.constant") or spti_accept(lexer, "loc("):
        return True
    spti_accept(lexer, "#")
    return span_length(spti_identifier(lexer)) > 0 and spti_peek(lexer) == c'<'


cdef bint is_mlir(Span head) noexcept nogil:
    cdef Lexer lexer = lexer_over(NULL, head, SPT_ERROR_FORMAT)
    cdef char first = spti_peek(&lexer)
    if lexer.at == lexer.end:
        return memchr(head.start, c'/', span_length(head)) != NULL
    if first in (c'#', c'%', c'!'):
        return is_definition(&lexer)
    if spti_accept(&lexer, "{-#"):
        return True
    cdef bint is_generic = spti_accept(&lexer, '"')
    cdef Span word = spti_identifier(&lexer)
    cdef Span rest = span_between(lexer.at, lexer.end)
    cdef Span line = take_line(&rest)
    if memchr(word.start, c'.', span_length(word)):
        return starts_with(line, '"(') if is_generic else memchr(line.start, c'@', span_length(line)) != NULL
    if spells(word, "module"):
        return spti_peek(&lexer) in (c'{', c'@') or spti_accept(&lexer, "attributes")
    return (starts_with(word, "dense") or spells(word, "sparse")) and spti_peek(&lexer) == c'<'


cdef Match match_mlir(Span head, bint _is_suggested) noexcept nogil:
    return CERTAIN if is_mlir(head) else NO_MATCH


cdef void describe(const Literal* literal, spt_dtype wanted, Facts* facts) noexcept nogil:
    facts.ndim, facts.has_shape, facts.dtype = literal.ndim, True, wanted
    memcpy(facts.shape, literal.shape, sizeof(literal.shape))
    spti_literal_layout(literal, &facts.layout)
    if wanted == SPT_NO_DTYPE:
        facts.element_type = contents(&literal.element_name)
    if wanted == SPT_NO_DTYPE and literal.element.kind != UNSUPPORTED:
        facts.dtype = value_dtype(&literal.element)
    facts.entries = element_count(literal) if literal.kind == DENSE_LITERAL and not literal.has_layout else UNKNOWN


cdef void describe_nothing(Facts* facts) noexcept nogil:
    facts.ndim, facts.has_shape, facts.dtype, facts.entries = 0, False, SPT_NO_DTYPE, UNKNOWN
    facts.element_type = span_between(NULL, NULL)
    spti_family_layout(&facts.layout, DENSE, 0)


cdef spt_status read_type(ModuleFile* own, Job* job, Thoroughness thoroughness) noexcept nogil:
    cdef Body body
    spti_literal_release(&own.type)
    return spti_module_read(job, &own.module, own.number, thoroughness, &own.type, &body)


# A constant without data is still described. One without a type is refused, unless that would stop a list.
cdef spt_status choose_constant(TensorFile* file, Job* job, int64_t number) noexcept nogil:
    cdef ModuleFile* own = <ModuleFile*>file
    cdef Job trial
    memset(&trial, 0, sizeof(trial))
    own.number, own.key.length = number, 0
    if spti_module_key(job, &own.module, number, &own.key):
        return failure(job)
    file.facts.key = contents(&own.key) if own.key.length else span_between(NULL, NULL)
    file.facts.problem = span_between(NULL, NULL)
    cdef spt_status status = read_type(own, &trial, DATA_PRESENT)
    if status:
        clear_text(&own.problem)
        spti_append(&own.problem, "line %ld: %s", trial.error.line, trial.error.message)
        file.facts.problem = span_of(own.problem.data)
    if status == SPT_ERROR_FORMAT:
        status = read_type(own, &trial, TYPE_ONLY)
    if status == SPT_OK:
        describe(&own.type, own.wanted, &file.facts)
    elif file.count > 1 and status != SPT_ERROR_MEMORY:
        describe_nothing(&file.facts)
    else:
        return take_failure(job, &trial)
    return SPT_OK


# A literal lists all its indices before its first value, so it is parsed whole.
cdef spt_status load_constant(TensorFile* file, Job* job, const Layout* goal, Tensor** out) noexcept nogil:
    cdef ModuleFile* own = <ModuleFile*>file
    cdef Layout layout = file.facts.layout
    # SUM leaves the duplicates as they stand, for the goal to merge.
    cdef Duplicates policy = SUM if goal and merges_duplicates(goal) else file.facts.policy
    cdef Literal literal
    cdef Body body
    memset(&literal, 0, sizeof(literal))
    cdef spt_status status = spti_module_read(job, &own.module, own.number, VALUES, &literal, &body)
    if goal:
        # Only a dense goal keeps a dense literal's zeros, and a splat of zero may be vast.
        spti_family_layout(
            &layout, DENSE if literal.kind == DENSE_LITERAL and is_all_dense(goal) else COO_UNORDERED, layout.ndim)
    status = status or spti_literal_to_tensor(job, &literal, own.wanted, &layout, policy, out)
    spti_literal_release(&literal)
    return status


cdef void release_module(TensorFile* file) noexcept nogil:
    cdef ModuleFile* own = <ModuleFile*>file
    spti_module_close(&own.module)
    spti_literal_release(&own.type)
    spti_buffer_release(own.key.buffer)
    spti_buffer_release(own.comment.buffer)


# Appends the comment at the top of the text, each line ended.
cdef spt_status take_comment(Job* job, const Module* module, Bytes* comment) noexcept nogil:
    cdef Span text = contents(&module.outline.text)
    cdef Span line
    while starts_with(text, "//"):
        line = take_line(&text)
        line.start += 2 + starts_with(line, "// ")
        if spti_bytes_append(job, comment, line) or spti_bytes_append(job, comment, span_of("\n")):
            return failure(job)
    return SPT_OK


cdef spt_status open_module(Job* job, Stream* stream, const Options* options, TensorFile** out) noexcept nogil:
    cdef TensorFile* file = spti_file_new(job, sizeof(ModuleFile))
    cdef ModuleFile* own = <ModuleFile*>file
    cdef int64_t number = 0
    out[0] = file
    if file == NULL:
        return failure(job)
    file.load, file.release, file.facts.policy, own.wanted = load_constant, release_module, FIRST, options.dtype
    if spti_module_open(job, stream, &own.module):
        return failure(job)
    if options.keeps_comment and take_comment(job, &own.module, &own.comment):
        return failure(job)
    file.facts.comment = without_last_ending(contents(&own.comment))
    if options.lists_all:
        file.count, file.choose = constant_count(&own.module), choose_constant
        return choose_constant(file, job, 0)
    file.unlisted = constant_count(&own.module) - 1
    return spti_module_pick(job, &own.module, options.key, True, &number) or choose_constant(file, job, number)


cdef void skip_name(Lexer* lexer) noexcept nogil:
    if spti_peek(lexer) == c'#':
        spti_sigil_name(lexer)
        accept_mark(lexer, c'=')
        spti_peek(lexer)


# Returns False if the first bytes already show that the text is more than one constant.
cdef bint may_be_one_constant(Span head) noexcept nogil:
    cdef Lexer lexer = lexer_over(NULL, without_byte_order_mark(head), SPT_ERROR_FORMAT)
    skip_name(&lexer)
    cdef Span word = spti_identifier(&lexer)
    # The head may end within a word, or between the slashes of a comment.
    return spti_is_literal_keyword(word) or lexer.end - lexer.at <= 1


# Whether the text is one constant and nothing else but comments, as `spti_write_mlir` writes it.
cdef bint is_one_constant(const Module* module) noexcept nogil:
    cdef Job job  # whose failure is only an answer
    cdef Literal literal
    cdef Body body
    memset(&job, 0, sizeof(job))
    memset(&literal, 0, sizeof(literal))
    cdef Lexer lexer = lexer_over(&job, contents(&module.outline.text), SPT_ERROR_FORMAT)
    skip_name(&lexer)
    if constant_count(module) != 1 or constant_at(module, 0).value != lexer.at:
        return False
    cdef spt_status status = (
        spti_literal_read_type(&lexer, &module.aliases, NULL, &literal, &body) or spti_expect_end(&lexer))
    spti_literal_release(&literal)
    return status == SPT_OK


cdef spt_status inspect_module(Job* job, Span head, Stream* stream, Span key, OldFile* old) noexcept nogil:
    cdef int64_t number = 0
    cdef Module module
    memset(&module, 0, sizeof(module))
    old.content = MODULE
    if not may_be_one_constant(head):
        return SPT_OK
    cdef spt_status status = spti_outline_read(job, stream, False, &module.outline) or spti_module_scan(job, &module)
    if status == SPT_OK and is_one_constant(&module):
        old.content, old.has_comment = ONE_TENSOR, starts_with(contents(&module.outline.text), "//")
        if key.start and not module.is_bare and spti_module_pick(job, &module, key, False, &number):
            old.content, status = ANOTHER_KEY, failure(job)
    spti_module_close(&module)
    # Code without a constant is still someone's code.
    return SPT_OK if recover(job, status, SPT_ERROR_FORMAT) else status


cdef spt_status check_writing(Job* job, const Options* options) noexcept nogil:
    return spti_check_element_type(job, options.element_type)


cdef extern void spti_mlir_format(FileFormat* row) noexcept nogil:
    row.name = "mlir"
    row.title = "MLIR"
    row.suffixes = ".mlir"
    row.reading_options = "key"
    row.writing_options = "key element_type encoding"
    row.is_text = row.keeps_layout = True
    row.match, row.open, row.write, row.edit = match_mlir, open_module, spti_write_mlir, spti_edit_module
    row.inspect, row.check_writing = inspect_module, check_writing
