"""Opening a source: a file of any format, a folder, or a member of an archive."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from sptstore._core.io.formats import FORMATS, EngineOptions, Format, container_of, detect_format, format_of_name
from sptstore.io.adapter import adapter_of
from sptstore.io.adapters.container import Container, RemoteSurroundings, Sample, Surroundings
from sptstore.io.adapters.lists.conventions import ListFinder, is_matrix
from sptstore.io.adapters.lists.matrix import ListedMatrix
from sptstore.io.adapters.zarr.marks import is_store_url
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading
from sptstore.io.streams import Place, Source, is_group, name_of, path_of
from sptstore.io.urls import RemoteFile, is_url, split_url
from sptstore.io.work import Work

# The code for containers is imported on first use, which keeps start-up quick.
if TYPE_CHECKING:
    from sptstore.io.adapters.containers.reader import ContainerReader

ZARR = FORMATS["zarr"]
DEEPEST_ARCHIVE = 1  # that is opened without a key, as the archives of samples in GEO's RAW.tar are


def owner_of(place: Place, named: Format | None) -> Format | None:
    """The format of a library's object, or of a folder that is one tensor. A format of folders is asked first."""
    asked = sorted(FORMATS.values(), key=lambda format: (format is not named, not format.is_folder))
    return next((format for format in asked if (owns := adapter_of(format).owns) and owns(place)), None)


def archive_in(source: Source, work: Work, named: Format | None) -> Container | Format | None:
    """The archive that a source holds, or the format that its members show. Both libraries are slow to import."""
    kind = container_of(source.decompressed_head())
    if kind == "tar":
        from sptstore.io.adapters.containers.tar import TarArchive

        return TarArchive(source, work)
    if kind == "zip" and FORMATS["npz"] not in (named, format_of_name(source.name)):
        from sptstore.io.adapters.containers.zip import zip_in

        return zip_in(source, work)
    return None


def look_into(place: Place, work: Work, reading: Reading) -> Container | tuple[Format, Any]:
    """The container that a place is, or else its format and what that format's adapter opens."""
    named = FORMATS.get(reading.get("format") or "")
    is_folder = (path := path_of(place)) is not None and os.path.isdir(path)
    if (is_folder or is_group(place)) and (format := owner_of(place, named)):
        return format, place
    if is_folder:
        from sptstore.io.adapters.containers.folder import Folder

        return Folder(str(path))
    if is_url(place):
        if named is ZARR or (named is None and is_store_url(str(place))):
            return ZARR, place
        place = work.enter_context(RemoteFile(str(place), reading.get("storage_options")))
    if isinstance(found := archive_in(source := Source(place, work), work, named), Container):
        return found
    return named or found or detect_format(source.decompressed_head(), source.name), source


def reader_of(container: Container, depth: int) -> "ContainerReader":
    from sptstore.io.adapters.containers.reader import ContainerReader

    return ContainerReader(container, partial(open_at, depth=depth + 1), depth < DEEPEST_ARCHIVE)


def with_lists(file: OpenFile, place: Place, work: Work, reading: Reading) -> OpenFile:
    """The file with the lists that the caller gave, or that lie beside its path or its URL."""
    if "lists" not in reading and (file.is_lazy or not is_matrix(name_of(place) or "")):
        return file
    if is_url(place):
        location, rest = split_url(str(place))
        folder, _, name = location.rpartition("/")
        finder = ListFinder(RemoteSurroundings(f"{folder}/", rest, work, reading))
    else:
        folder, name = os.path.split(path_of(place) or "")
        finder = ListFinder(Surroundings(folder))
    return ListedMatrix(file, work, finder.container, partial(finder.lists_of, name), reading)


def open_at(place: Place, work: Work, reading: Reading, depth: int) -> Iterable[OpenFile]:
    """`depth` counts the containers around the place. Those find the lists of their own members."""
    if isinstance(found := look_into(place, work, reading), Container):
        return reader_of(found, depth).tensors(work, reading)
    format, opened = found
    if format.adapter and reading:
        EngineOptions(reading).check_reading(format, name_of(place))
    files = (file.restate(reading) for file in adapter_of(format).open(opened, work, reading))
    return files if depth else (with_lists(file, place, work, reading) for file in files)


def open_tensors(place: Place | Sample, work: Work, reading: Reading) -> Iterable[OpenFile]:
    """Open the one tensor that `reading` picks, or with `every_key` all of them, each to be used before the next."""
    if isinstance(place, Sample):
        return place.open(work, reading)
    return open_at(place, work, reading, 0)


def open_tensor(place: Place, work: Work, reading: Reading) -> OpenFile:
    (file,) = open_tensors(place, work, reading)
    return file


def opens_again(place: Place | Sample) -> bool:
    """Whether a place gives the same tensor each time that it is opened, which a stream does not."""
    if isinstance(place, Sample) or is_url(place):
        return True
    return (path := path_of(place)) is not None and (os.path.isfile(path) or os.path.isdir(path))


def samples_in(place: Place, work: Work, reading: Reading) -> list[tuple[str | None, Any]]:
    """The name and the place of each sample that is to be joined. Those places can be opened while `work` lasts.

    A folder or an archive may hold several. A key chooses one member, or some by a *, or else a tensor in each.
    """
    from sptstore.io.adapters.containers.samples import is_key_in_samples, is_pattern, sample_name, samples_of

    name, key = name_of(place), reading.get("key")
    if opens_again(place):
        step = work.within()
        if isinstance(found := look_into(place, step, reading), Container):
            reader = reader_of(found, 0)
            if key is None or is_pattern(key):
                if len(samples := samples_of(reader, key)) > 1 or key is not None:
                    return list(samples)
            elif key and is_key_in_samples(reader, key):
                step.close()  # A stream has passed its members by now.
                return samples_in(place, work, reading | Reading(key=f"/{key}"))
        step.close()
    return [(sample_name(name) if name and not is_group(place) and name[0] != "<" else None, place)]
