"""The sources of a conversion, which it may need several times."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

from sptstore._core.errors import Message, OptionError
from sptstore.io.labels.samples import distinct_names
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import open_tensor, opens_again, samples_in
from sptstore.io.options import Packing, Reading, text
from sptstore.io.streams import Place, is_group, name_of, path_of
from sptstore.io.work import Work

Sources: TypeAlias = Place | Sequence[Place] | Mapping[str, Place]

BYTES_FOR_AN_OPEN_FILE = 1 << 25  # the most that HDF5 caches of a file's structure
MOST_KEPT_OPEN = 32  # files; a longer list might use up the descriptors


def is_dict(sources: Any) -> TypeGuard[Mapping[str, Any]]:
    """An h5py group is a mapping too, but it is one source."""
    return isinstance(sources, Mapping) and not is_group(sources)


class Input:
    """One source. It stays open if it cannot be opened again, or if it is lazy and one of a few."""

    def __init__(self, sample: str, place: Any, work: Work, reading: Reading, packing: Packing, is_kept: bool) -> None:
        self.sample, self.place, self.name = sample, place, name_of(place)
        self.work, self.reading, self.rule, self.is_kept = work, reading, packing.get("duplicates"), is_kept
        self.file: OpenFile | None = None
        self.is_bare = False  # it is known to hold only its tensor and labels

    def open(self, work: Work) -> OpenFile:
        """The file, for at least as long as `work` lasts. A format's rule for duplicates gives way to the caller's."""
        if self.file is not None:
            return self.file
        file = open_tensor(self.place, step := work.within(), self.reading)
        if self.rule and file.anndata is None:
            file.engine(step).merge_by(self.rule)
        if (self.is_kept and (file.is_lazy or file.anndata)) or not opens_again(self.place):
            self.work.push(step.pop_all())
            self.file = file
        return file


def only_input(place: Any, work: Work, reading: Reading) -> Input:
    """The one source of a conversion, which stays open."""
    source = Input("", place, work, reading, Packing(), True)
    source.file = open_tensor(place, work, reading)
    return source


def inputs_of(
    sources: Sequence[Any] | Mapping[str, Any], work: Work, reading: Reading, packing: Packing
) -> list[Input]:
    """The samples of a join. A dict's keys name them, and a folder or an archive may hold several."""
    samples: list[tuple[str | None, Any]] = []
    for key, source in sources.items() if isinstance(sources, Mapping) else enumerate(sources):
        found = samples_in(source, work, reading)
        if isinstance(sources, Mapping):
            if not text("each key of the sources", key):
                raise OptionError(Message("a key of the sources is empty, and so cannot name a sample"))
            found = [(f"{key}_{name}" if len(found) > 1 else str(key), place) for name, place in found]
        samples += found
    names = distinct_names([name for name, _place in samples], [name_of(place) for _name, place in samples])
    if len(samples) <= MOST_KEPT_OPEN:
        for path in filter(os.path.isfile, filter(None, (path_of(place) for _name, place in samples))):
            work.versions.keep_open(path, work)
    are_few = len(samples) <= min(MOST_KEPT_OPEN, work.budget.limit // BYTES_FOR_AN_OPEN_FILE)
    work.meter.part = 0, len(samples)
    return [
        Input(name, place, work, reading, packing, are_few) for name, (_, place) in zip(names, samples, strict=True)
    ]
