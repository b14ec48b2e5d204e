"""The samples that a folder or an archive holds, and what a sample is called."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import accumulate

from sptstore._core.errors import FormatError, Message
from sptstore._core.io.formats import CHOSEN_MEMBER, format_of_name, member_rank
from sptstore.io.adapters.container import Sample
from sptstore.io.adapters.containers.reader import Contained, ContainerReader
from sptstore.io.adapters.lists.conventions import STAR_LAYERS, is_matrix, uncompressed
from sptstore.io.adapters.zarr.marks import is_zarr
from sptstore.io.leftovers import listed as shown
from sptstore.io.leftovers import warn
from sptstore.io.open_file import OpenFile, Wrapped
from sptstore.io.options import Reading
from sptstore.io.work import Work

# What producers call every sample's files and folders. These words do not tell samples apart.
CELL_RANGER = r"(sample_)?((raw|filtered)_)?(feature|gene|peak|tf)_bc(_matri(x|ces)(_h5|_mex)?)?"
MATRIX_WORDS = rf"{CELL_RANGER}|raw|filtered|counts?|matrix|quants_mat|DGE|cells_x_[\w.]+|{STAR_LAYERS}"
FOLDERS = re.compile(
    rf"{CELL_RANGER}|outs|count|.*Solo\.out|(af_)?quant|alevin|counts_(un)?filtered|DGE_(un)?filtered", re.IGNORECASE
)
FOLDER_DEPTH = 3  # how far below its own folder a sample's matrix may be, as in Solo.out/Gene/filtered
ARCHIVE_SUFFIXES = (".tar", ".tgz", ".zip")
ACCESSION = re.compile(r"GSM\d+")


def sample_name(path: str) -> str:
    """The file's or folder's name without the producer's own words, or else the name of the nearest folder above."""
    *folders, name = os.path.abspath(path).split(os.sep)
    if os.path.isdir(path):
        folders, stem = [*folders, name], ""
    else:
        stem, suffix = os.path.splitext(uncompressed(name))
        if suffix.lower() in ARCHIVE_SUFFIXES and format_of_name(stem):  # as in a.h5ad.tar.gz
            stem = os.path.splitext(uncompressed(stem))[0]
        stem = stem.removesuffix(".zarr")
        words = MATRIX_WORDS if is_matrix(name) else CELL_RANGER
        stem = re.sub(rf"(?i)(^|[._-])({words})(?=$|[._-])", "", stem).strip("._-")
    nearest = range(max(len(folders) - FOLDER_DEPTH, 1), len(folders))
    own = folders[next((place for place in nearest if FOLDERS.fullmatch(folders[place])), 0) - 1]
    return stem or re.sub(rf"(?i)([._-]{CELL_RANGER})?(\.tar(\.\w+)?|\.tgz|(\.zarr)?(\.zip)?)?$", "", own) or name


def is_pattern(key: str | None) -> bool:
    """Whether a key is for every sample that it fits. One that starts with a slash fits them all."""
    return key is not None and ("*" in key or key.startswith("/"))


def is_key_in_samples(reader: ContainerReader, key: str) -> bool:
    """Whether a key names no member, and so can only mean a tensor inside each."""
    key = posixpath.normpath(key)
    if any(member_rank(name, key) == CHOSEN_MEMBER for name in reader.passing()) or reader.named_by(key):
        return False
    return any(format and format.has_keys for format in map(format_of_name, reader.candidates()))


def patterns_in(key: str) -> list[str]:
    """The starts of a key that may be a pattern of members, longest first. The rest is then a key in each member."""
    return list(accumulate(key.lstrip("/").split("/"), posixpath.join))[::-1]


def open_sample(reader: ContainerReader, member: str, inner: str, work: Work, reading: Reading) -> Iterator[OpenFile]:
    """`inner` is empty, or a slash and a key. A slash alone is the root of a format that has keys."""
    has_root = inner and (format := format_of_name(member)) and format.has_keys
    key = inner.lstrip("/") or ("/" if has_root else None)
    return reader.open(member, work, reading | Reading(key=key), reader.listed.get(member), is_chosen=True)


def key_for_all_samples(file: OpenFile, given: str | None) -> str | None:
    """The key that takes a tensor like this one from each sample of its container, if there is such a key."""
    containers = 0
    while isinstance(file, Wrapped):
        file, containers = file.file, containers + isinstance(file, Contained)
    if containers > 1:
        return None
    return f"{(given or '').rstrip('/')}/{(file.describe().key or '').lstrip('/')}"


def pattern_for(member: str, other: str, sample: str) -> str | None:
    """A pattern for the like of `member` in every sample, unless it fits `other` too."""
    pattern = "*" + glob.escape(member.rpartition(sample)[2])
    return None if fnmatchcase(other, pattern) else pattern


def samples_of(reader: ContainerReader, key: str | None) -> list[tuple[str, Sample]]:
    """The samples in the order of their names. Without a key, there are none in one tensor with its extras."""
    container, patterns = reader.container, patterns_in(key) if key else []
    takes_all = key is None or key.startswith("/")
    for name in reader.passing():
        if key is None and member_rank(name) == CHOSEN_MEMBER and not reader.may_have_lists(name):
            return []
        if reader.may_be_tensor(name) and (takes_all or any(fnmatchcase(name, pattern) for pattern in patterns)):
            container.hold(name)
    listed = reader.samples()
    others = [name for name in reader.candidates() if name not in reader.listed]
    # GEO's series mix formats, but another file beside the matrices is more likely a result than a sample.
    of_geo = (name for name in container.names() if ACCESSION.match(posixpath.basename(name)))
    others_of_geo = [name for name in of_geo if name not in reader.listed and reader.may_be_tensor(name)]
    names = {*listed, *others, *others_of_geo}
    pattern = next((each for each in patterns if any(fnmatchcase(name, each) for name in names)), None)
    if pattern is not None:
        members = [name for name in names if fnmatchcase(name, pattern)]
    elif not takes_all:
        raise reader.refusal(key)
    elif not listed and CHOSEN_MEMBER in map(member_rank, others):
        members = reader.named_by(None) if key else []
    else:
        members = list({*(listed or others), *others_of_geo})
    if key and not members:
        raise reader.refusal(key)
    inner = (key.lstrip("/").removeprefix(pattern) if key and pattern else key) or ""
    found: dict[str, str] = {}
    for member in sorted(members):
        name = sample_name(container.path_of(member))
        if (first := found.setdefault(name, member)) != member:
            problem = "{first} and {member} are both of the sample {name}; set `key` to a pattern such as {pattern!r}"
            advised = pattern_for(first, member, name) or pattern_for(member, first, name) or first
            message = Message(problem, first=first, member=member, name=name, pattern=advised + inner)
            raise FormatError(message, container.name)
    # An archive with one sample names its other members when it is opened, and a sample's own folder may hold results.
    if pattern is None and (len(found) > 1 or not (container.is_archive or reader.named_by(""))):
        stores = (posixpath.dirname(name) for name in container.names() if is_zarr([name]))
        unjoined = {*others, *(re.sub(r"(?<=\.zarr)/.*", "", store) for store in stores)}
        if found and (left := [name for name in sorted(unjoined) if sample_name(container.path_of(name)) not in found]):
            warn(Message("{name}: the join leaves behind {left}", name=container.name, left=shown(left)))
    return [
        (name, Sample(container.path_of(member), partial(open_sample, reader, member, inner)))
        for name, member in found.items()
    ]
