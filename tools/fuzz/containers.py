"""Feed changed .npz, .npy, MATLAB and tar files to their readers, which are Python and so out of libFuzzer's reach.

Anything but a tensor or one of our errors is a finding. The input is written down first, in case it is a crash.
"""

import argparse
import io
import random
import tarfile
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import sptstore as spt

EDGE_BYTES = (0, 1, 4, 5, 8, 9, 14, 15, 0x7F, 0x80, 0xFF)


def npz(arrays: dict[str, Any]) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def seeds() -> Iterator[bytes]:
    matrix = scipy.sparse.csr_array(np.array([[0, 5.0], [2, 7]]))
    cells = np.empty((1, 2), object)
    cells[0, 0], cells[0, 1] = matrix * 1j, {"inner": np.eye(2, dtype=bool), "mask": matrix > 0}
    for variables, options in (({"A": matrix, "d": np.eye(2)}, {"format": "4"}), ({"A": matrix, "c": cells}, {})):
        scipy.io.savemat(file := io.BytesIO(), variables, **options)
        yield file.getvalue()
    for name in ("csr", "coo", "bsr", "dia"):
        scipy.sparse.save_npz(file := io.BytesIO(), matrix.asformat(name), compressed=name == "csr")
        yield file.getvalue()
    np.save(file := io.BytesIO(), np.eye(2))
    yield (array := file.getvalue())
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("é/a.npy")).size = len(array)
        archive.addfile(member, io.BytesIO(array))
    yield file.getvalue()[:2560]


def changed(data: bytes, rng: random.Random) -> bytes:
    result = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        result[rng.randrange(len(result))] = rng.choice((rng.choice(EDGE_BYTES), rng.randrange(256)))
    return bytes(result)


def changed_inside(data: bytes, rng: random.Random) -> bytes:
    """An archive with sound checksums, one of whose arrays has another value, type or shape."""
    arrays = dict(np.load(io.BytesIO(data)))
    array = arrays[name := rng.choice(list(arrays))]
    other = np.frombuffer(changed(array.tobytes(), rng), array.dtype).reshape(array.shape)
    arrays[name] = rng.choice((other, other, array.ravel()[1:], array[None], arrays[rng.choice(list(arrays))]))
    return npz(arrays)


def fuzz(seconds: float, last_input: Path) -> int:
    rng, samples, runs, end = random.Random(), list(seeds()), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        seed = rng.choice(samples)
        data = (changed_inside if seed.startswith(b"PK") and rng.random() < 0.5 else changed)(seed, rng)
        last_input.write_bytes(data)
        with suppress(spt.Error), warnings.catch_warnings(action="ignore"):
            spt.check(io.BytesIO(data), memory_limit="50MB", threads=1)
        runs += 1
    return runs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz.containers", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--input", type=Path, default=Path("build/last-container"), help="where a finding is left")
    arguments = parser.parse_args()
    print(f"nothing in {fuzz(arguments.seconds, arguments.input)} runs and {time.process_time():.0f} CPU seconds")
