"""The tensors in a container of any kind. A member is read by its own format, and the options apply to it."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

from sptstore._core.errors import FormatError, Message, NotATensorFolderError, message_of
from sptstore._core.io.files import EngineFile
from sptstore._core.io.formats import CANDIDATE_MEMBER, CHOSEN_MEMBER, key_in_member, member_rank
from sptstore.io.adapters.container import Container
from sptstore.io.adapters.lists.conventions import ListFinder, Lists, has_telling_name, is_list, is_matrix, uncompressed
from sptstore.io.adapters.lists.matrix import ListedMatrix, only_one
from sptstore.io.adapters.members import key_error
from sptstore.io.adapters.zarr.marks import is_zarr
from sptstore.io.caching import cached_property
from sptstore.io.facts import TensorInfo
from sptstore.io.open_file import OpenFile, Wrapped
from sptstore.io.options import Reading
from sptstore.io.streams import Place
from sptstore.io.work import Work

Opener = Callable[[Place, Work, Reading], Iterable[OpenFile]]

ARCHIVE_NAME = re.compile(r"(?i)(?!(.*/)?\._).*\.(tar(\.\w+)?|tgz|zip)")
TENX_MATRIX = "matrix.mtx"


class Contained(Wrapped):
    """A tensor in a member. Its key starts with `key`. `others` gives the members that are left behind."""

    root_key = '""'

    def __init__(
        self,
        file: OpenFile,
        container: Container,
        key: str,
        format: str | None,
        others: Callable[[], Iterable[str]],
        is_chosen_member: bool,
    ) -> None:
        super().__init__(file)
        self.container, self.key, self.format, self.others = container, key, format, others
        if whole := file.anndata:
            self.anndata = whole._replace(beside=lambda: [*whole.beside(), *others()])
        self.is_chosen_member = is_chosen_member or file.is_chosen_member

    def describe(self) -> TensorInfo:
        facts = self.file.describe()
        key = f"{self.key}/{facts.key.lstrip('/')}" if facts.key else self.key
        return replace(facts, key=key or None, format=self.format or facts.format)

    def engine(self, work: Work) -> EngineFile:
        engine = self.file.engine(work)
        work.meter.position = self.container.position or work.meter.position
        return engine

    def left_behind(self) -> Sequence[str]:
        return [*self.file.left_behind(), *self.others()]


class ContainerReader:
    """Chooses a container's members by their names, and opens them with `open_member`."""

    def __init__(self, container: Container, open_member: Opener, opens_archives: bool) -> None:
        self.container, self.open_member, self.opens_archives = container, open_member, opens_archives
        self.has_passed_lists = False

    def passing(self) -> Iterator[str]:
        """A stream's further members. Lists are kept, since their matrix may come at any time."""
        for name in self.container.passing():
            if is_list(name) and member_rank(name) < CANDIDATE_MEMBER:
                self.container.hold(name)
                self.has_passed_lists = True
            yield name

    def finish_listing(self) -> None:
        deque(self.passing(), maxlen=0)

    def may_have_lists(self, name: str) -> bool:
        """Whether a stream's member must wait for the others. SuiteSparse's NAME/NAME*.mtx is large, and has none."""
        folder, _, file = name.partition("/")
        is_like_suitesparse = file.startswith(folder) and file.endswith(".mtx") and not has_telling_name(name)
        return is_matrix(name) and (self.has_passed_lists or not is_like_suitesparse)

    @cached_property
    def listed(self) -> dict[str, Lists]:
        """The matrices that have lists."""
        self.finish_listing()
        finder = ListFinder(self.container)
        return {
            name: lists for name in self.container.names() if member_rank(name) and (lists := finder.lists_of(name))
        }

    def short_key(self, matrix: str) -> str:
        """The key of a matrix with its lists: what precedes 10x's "matrix.mtx", as GSM123_ does, or else its name."""
        name = uncompressed(matrix)
        is_tenx = self.listed[matrix].convention.format == "10x" and name.endswith(TENX_MATRIX)
        return name.removesuffix(TENX_MATRIX).removesuffix("/") if is_tenx else matrix

    def keys_of(self, matrix: str) -> set[str]:
        """Every key that chooses a matrix with its lists. Its folder may be left out."""
        short = self.short_key(matrix)
        keys = {short, short.rstrip("_.-"), matrix, uncompressed(matrix)[: -len(".mtx")]}
        return keys | set(map(posixpath.basename, keys))

    def copies_of(self, matrix: str) -> list[str]:
        """The matrix, and any file that only its compression tells from it."""
        names = dict.fromkeys([matrix, uncompressed(matrix) + ".gz", uncompressed(matrix)])
        return [name for name in names if name in self.listed]

    def samples(self) -> list[str]:
        """The matrices that have lists, without the unpacked copies of any."""
        return [name for name in self.listed if f"{name}.gz" not in self.listed]

    def may_be_tensor(self, name: str) -> bool:
        return member_rank(name) > 0 or (self.opens_archives and ARCHIVE_NAME.fullmatch(name) is not None)

    def candidates(self) -> list[str]:
        """The members with a format's suffix. Without any, those that may be tensors, or archives of them."""
        names = self.container.names()
        found = [name for name in names if member_rank(name) >= CANDIDATE_MEMBER]
        return found or list(filter(member_rank, names)) or list(filter(self.may_be_tensor, names))

    def open(
        self,
        name: str,
        work: Work,
        reading: Reading,
        lists: Lists | None = None,
        at_end: Callable[[], object] | None = None,
        *,
        is_chosen: bool = False,
    ) -> Iterator[OpenFile]:
        """Open a member's tensors. If the caller has chosen the member, the others are not left behind."""
        container = self.container
        if not container.can_open(name):
            first = next(other for other in container.names() if container.find(other) == container.find(name))
            problem = "a stream cannot go back to {name}; read the archive from a file, or set `key` to {first}"
            raise FormatError(Message(problem, name=name, first=first), container.name)
        if lists and reading.get("format") == lists.convention.format:
            reading = reading | Reading(format="mtx")

        def others() -> list[str]:
            """A stream shows its later members only once the tensor has been read."""
            taken = {name, *(lists.members if lists else ())}
            is_left = container.is_archive and not is_chosen
            return [other for other in container.names() if is_left and other not in taken]

        for file in self.open_member(container.open(name, at_end), work, reading):
            if lists and file.ndim != 2:
                raise FormatError(f"a file with lists beside it is a matrix, but this has rank {file.ndim}", file.name)
            key, format = (self.short_key(name), lists.convention.format) if lists else (name, None)
            given = reading.get("lists", ())
            listed = ListedMatrix(file, work, container, lambda: lists, reading) if lists or given else file
            yield Contained(listed, container, key, format, others, is_chosen and reading.get("key") is None)

    def tensors(self, work: Work, reading: Reading) -> Iterator[OpenFile]:
        return self.every_tensor(work, reading) if reading.get("every_key", False) else self.one_tensor(work, reading)

    def every_tensor(self, work: Work, reading: Reading) -> Iterator[OpenFile]:
        """Open every tensor in turn. Each member is closed when the next is asked for."""
        container, read, is_holding = self.container, dict[Hashable, str](), False
        for name in self.passing():
            is_candidate = member_rank(name) >= CANDIDATE_MEMBER
            is_holding |= is_candidate and self.may_have_lists(name)
            # The members after one that waits do so too, which keeps their order.
            if is_candidate and not is_holding:
                read[container.find(name)] = name
                with work.step() as step:
                    yield from self.open(name, step, reading)
            elif self.may_be_tensor(name):
                container.hold(name)
        if not (candidates := self.candidates() if container.is_archive else self.samples()):
            raise self.refusal(None)
        unread = dict[Hashable, list[str]]()
        for name in candidates:
            # A pipe cannot go back for a link, but loses nothing if the file was read under another name.
            if read.get(file := container.find(name)) != name and (container.can_open(name) or file not in read):
                unread.setdefault(file, []).append(name)
        for names in (unread[file] for file in dict.fromkeys(map(container.find, container.names())) if file in unread):
            if len(names) > 1 and container.can_open(names[0]):
                container.hold(names[0])
            for name in names:
                with work.step() as step:
                    yield from self.open(name, step, reading, self.listed.get(name))

    def named_by(self, key: str | None) -> list[str]:
        """The members that a key may mean. Without a key, a sample that has no prefix outranks the others."""
        if key is not None and (names := list(filter(self.container.find, accumulate(key.split("/"), posixpath.join)))):
            return names[:1]
        samples = self.samples()
        if (names := [name for name in samples if (key or "") == self.short_key(name)]) or key == "":
            return names
        if key is not None:
            return [name for name in samples if key in self.keys_of(name)]
        if samples or not self.container.is_archive:
            return samples
        return [name for name in self.candidates() if member_rank(name) == CHOSEN_MEMBER] or self.candidates()

    def choose(self, key: str | None) -> str:
        self.finish_listing()
        names = self.named_by(key)
        if len(set(map(self.container.find, names))) != 1:
            raise self.refusal(key, names)
        return names[0]

    def open_passing(self, name: str, key: str | None, work: Work, reading: Reading) -> Iterator[OpenFile]:
        """Open a stream's member in place. The choice is confirmed after the member, or else when the call ends."""

        @cache
        def confirm() -> None:
            if self.choose(key) != name or name in self.listed:
                problem = "lists of names follow {name}, which has been read without them; unpack the archive"
                raise FormatError(Message(problem, name=name), self.container.name)

        work.on_success(confirm)
        return self.open(
            name,
            work,
            reading | Reading(key=key and key_in_member(name, key)),
            None,
            confirm,
            is_chosen=key is not None,
        )

    def one_tensor(self, work: Work, reading: Reading) -> Iterator[OpenFile]:
        key = (given := reading.get("key")) and posixpath.normpath(given).lstrip("/")
        is_first = True
        for name in self.passing():
            is_chosen = member_rank(name, key) == CHOSEN_MEMBER
            if is_chosen and not self.may_have_lists(name):
                return self.open_passing(name, key, work, reading)
            is_candidate = self.may_be_tensor(name)
            # The first may prove to be the only candidate, and a matrix to be the only one with lists.
            may_be_sample = is_matrix(name) and (key in name if key else has_telling_name(name))
            if is_chosen or may_be_sample or (key is None and is_first and is_candidate):
                self.container.hold(name)
            if is_chosen:
                self.container.open(name)  # A later member that replaces it is refused.
            is_first &= not is_candidate
        name = self.choose(key)
        is_named = key is not None and member_rank(name, key) == CHOSEN_MEMBER
        if name in self.listed and not is_named:
            only_one(self.container, self.copies_of(name), Message("set `key` to the right one"))
        inner = key_in_member(name, key) if key and is_named else None
        return self.open(name, work, reading | Reading(key=inner), self.listed.get(name), is_chosen=key is not None)

    def refusal(self, key: str | None, found: Sequence[str] = ()) -> FormatError:
        container, samples = self.container, [self.short_key(name) or '""' for name in self.samples()]
        names, what = container.names(), "archive" if container.is_archive else "folder"
        if is_zarr(names):
            return FormatError(f"the {what} holds a Zarr store; name the store's own folder or zip", container.name)
        keys = [*samples, *(name for name in self.candidates() if name not in self.listed)]
        if key is not None:
            problem = "the {what} has no member {key}" if not found else "{count} samples fit the key {key}"
        elif samples:
            problem, keys = "the {what} holds {count} matrices with lists", samples
        elif container.is_archive:
            problem = "{count} members of the archive have the name of a tensor's file"
        else:
            problem = "the folder has no matrix with lists and no manifest.json, so it is incomplete, or not a tensor"
        message = Message(problem, what=what, key=key, count=len(found))
        if container.is_archive and not names:
            return FormatError("the archive is empty", container.name)
        if keys or container.is_archive:
            message = message_of(key_error(message, keys or names))
        return (FormatError if samples or container.is_archive else NotATensorFolderError)(message, container.name)
