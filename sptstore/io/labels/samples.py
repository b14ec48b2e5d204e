"""Telling apart the cells of the samples that are joined."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray


def distinct_names(names: Sequence[str | None], paths: Sequence[str | None]) -> list[str]:
    """Return a different name for each sample.

    Samples of one name also get the part of their paths that differs. Any that are still alike get their numbers.
    """
    found = [name or str(number) for number, name in enumerate(names)]
    for name in [name for name, count in Counter(found).items() if count > 1]:
        alike = [number for number, other in enumerate(found) if other == name]
        steps = [os.path.dirname(os.path.abspath(paths[number] or "")).split(os.sep) for number in alike]
        for folders in zip(*(each[::-1] for each in steps), strict=False):
            if len(set(folders)) == len(alike):
                for number, folder in zip(alike, folders, strict=True):
                    found[number] = f"{folder}_{name}"
                break
    while len(counts := Counter(found)) < len(found):
        found = [f"{name}_{number}" if counts[name] > 1 else name for number, name in enumerate(found)]
    return found


def collide(samples: Iterable[Iterable[str]]) -> bool:
    """Whether two samples have a name in common. Hashes take a tenth of the names' memory."""
    hashes = np.concatenate([sorted_once(np.fromiter(map(hash, names), np.int64)) for names in samples])
    return len(sorted_once(hashes)) < len(hashes)


def sorted_once(hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    hashes.sort()
    return np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))
