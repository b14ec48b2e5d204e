"""The ways through the library. Each takes a case and its files, and gives what came out."""

import io
import os
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import IO, Any

import c_files
import c_library
import numpy as np
from labelled import names_in
from spilling import tiny_pieces

import sptstore as spt
from differential.cases import Case, parts_of
from differential.model import DimNames, Sparse, Table, is_whole
from sptstore.cli import main

SMALL_LIMIT = 100_000
SIDED = ("format", "dialect", "index_base", "triangle")


class Refused(Exception):
    """A refusal by the command or the C library."""


@dataclass(frozen=True)
class Outcome:
    tensor: Sparse | None = None  # its shape is None where a path does not tell it, and so are its labels
    storage: spt.Tensor | None = None
    dim_names: DimNames | None = None  # of a written file; empty if it has none
    refusal: str | None = None
    warnings: Sequence[str] | None = ()  # None where a path has no way to warn


def listed(shape: Any, coords: np.ndarray, values: np.ndarray, labels: Any = None) -> Sparse:
    dtype = values.dtype.name
    number = int if is_whole(dtype) else complex if "complex" in dtype else float
    entries = list(zip(map(tuple, coords.T.tolist()), map(number, values.tolist()), strict=True))
    return Sparse(shape, dtype, entries, labels)


def holding(tensor: spt.Tensor, labels: Sequence[Table | None] | None = None) -> Outcome:
    spt.Tensor.assemble(tensor.shape, tensor.layout, *tensor.disassemble())  # validates the arrays
    return Outcome(listed(tensor.shape, *tensor.entries(), labels), tensor)


def read_back(case: Case, target: str) -> Outcome:
    key = case.writing.get("target_key")
    has_labels = case.target in ("spt", "h5", "h5ad", "10x")
    outcome = holding(spt.load(target, key=key), names_in(target, key=key) if has_labels else None)
    return replace(outcome, dim_names=spt.info(target, key=key)[0].dim_names or ())


def target_in(folder: Path, case: Case) -> str:
    return f"{folder}/out/" if case.target == "10x" else f"{folder}/out.{case.target}"


def reading(case: Case) -> dict[str, Any]:
    options = {**case.sources[0].reading(), **case.options, "threads": case.threads}
    if "dim_names" in options and case.path in ("command", "C"):
        options["dim_names"] = ",".join(name or "" for name in options["dim_names"])
    return options


def converting(case: Case) -> dict[str, Any]:
    return {f"source_{name}" if name in SIDED else name: value for name, value in reading(case).items()} | case.writing


def convert(case: Case, sources: Sequence[Any], target: Any, **more: Any) -> None:
    spt.convert(sources if len(sources) > 1 else sources[0], target, fsync=False, **converting(case) | more)


def by_load(case: Case, files: Sequence[Path], _folder: Path) -> Outcome:
    return holding(spt.load(files[0], mmap=case.seed % 4 == 0, **reading(case)))


def by_lazy(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    rng, items, triangle = Random(case.seed), case.options.get("select"), case.options.get("triangle")
    loaded = spt.load(files[0], triangle=triangle)
    with spt.open(files[0], triangle=triangle, threads=case.threads) as opened, ExitStack() as stack:
        lazy = stack.enter_context(pickle.loads(pickle.dumps(opened))) if rng.random() < 0.2 else opened
        assert (lazy.shape, lazy.dtype, lazy.nnz) == (loaded.shape, loaded.dtype, loaded.nnz), "the facts differ"
        axis = rng.choice([None, *range(lazy.ndim)]) if max(lazy.shape, default=0) < 1000 else None
        assert np.array_equal(lazy.count_nonzero(axis), loaded.count_nonzero(axis)), "count_nonzero differs"
        if items is None:
            spt.save(folder / "out.spt", lazy, fsync=False)
            return holding(spt.load(folder / "out.spt"))
        if lazy.ndim > 1 and lazy.shape[0]:
            row = rng.choice([0, -1, lazy.shape[0] // 2])
            assert lazy[row].equals(loaded[row]), "an integer index takes something else"
        part = lazy.select(*items)
        assert part.equals(spt.load(files[0], triangle=triangle, select=items)), "load selects something else"
        if not any(isinstance(item, list) and isinstance(item[0], str) for item in items):
            assert part.equals(loaded.select(*items)), "a loaded tensor selects something else"
        return holding(part)


def by_iter_entries(case: Case, files: Sequence[Path], _folder: Path) -> Outcome:
    size = Random(case.seed).choice([1, 3, 1000])
    batches = list(spt.iter_entries(files[0], batch_size=size, **reading(case)))
    assert all(len(values) == size for _coords, values in batches[:-1]), "a batch is short"
    first = listed(None, *spt.head(files[0], size, **reading(case))[:2]).entries
    assert repr(first) == repr(listed(None, *batches[0]).entries if batches else []), "head gives other entries"
    if not batches:
        return Outcome(Sparse(None, None, [], None))
    coords, values = zip(*batches, strict=True)
    return Outcome(listed(None, np.concatenate(coords, axis=1), np.concatenate(values)))


def by_check(case: Case, files: Sequence[Path], _folder: Path) -> Outcome:
    """The calls that only count must agree with `load`."""
    options = reading(case)
    loaded = spt.load(files[0], **options)
    for call in (spt.check, partial(spt.info, scan=True)):
        (facts,) = call(files[0], **options)
        found, wanted = (facts.shape, facts.dtype, facts.number_of_entries), (loaded.shape, loaded.dtype, loaded.nnz)
        assert found == wanted, f"the facts are {found}, but load gives {wanted}"
    outcome = holding(loaded)
    is_padded = all(level.is_dense or level.is_structured for level in loaded.layout.levels[-1:])
    entries = [point for point, value in outcome.tensor.entries if value != 0 or not is_padded]
    assert facts.duplicates == len(entries) - len(set(entries)), f"a scan finds {facts.duplicates} duplicates"
    assert spt.spy(files[0], bins=(3, 3), **options).counts.sum() == len(entries), "spy counts other entries"
    return outcome


def by_convert(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    convert(case, files, target := target_in(folder, case), memory_limit=SMALL_LIMIT if case.path == "limit" else None)
    return read_back(case, target)


def in_place(case: Case, files: Sequence[Path], _folder: Path) -> Outcome:
    before = files[0].read_bytes()
    try:
        convert(case, files, files[0])
    except spt.Error:
        assert files[0].read_bytes() == before, "a refusal changed the file"
        raise
    return read_back(case, files[0])


@contextmanager
def piped(path: Path) -> Iterator[IO[bytes]]:
    def feed(descriptor: int) -> None:
        with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
            pipe.write(path.read_bytes())

    reader, writer = os.pipe()
    (thread := threading.Thread(target=feed, args=[writer])).start()
    try:
        with open(reader, "rb") as pipe:
            yield pipe
    finally:
        thread.join()


def by_pipes(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    """From pipes to a file object, as far as the formats can be told without a name."""
    target = target_in(folder, case)
    with ExitStack() as stack:
        sources = [file if file.suffix in ("", ".smat") else stack.enter_context(piped(file)) for file in files]
        if "concat_axis" in case.options:  # A pipe has no name to give its sample.
            sources = {f"source{number}": source for number, source in enumerate(sources)}
        if case.target in ("10x", "h5ad", "mtx.gz"):
            convert(case, sources, target)
        else:
            convert(case, sources, stream := io.BytesIO(), target_format=case.target.replace("h5", "hdf5"))
            Path(target).write_bytes(stream.getvalue())
    return read_back(case, target)


def item_text(item: Any, list_path: Path) -> str:
    if isinstance(item, slice):
        return ":".join("" if bound is None else str(bound) for bound in (item.start, item.stop, item.step))
    lines = np.flatnonzero(item) if isinstance(item, np.ndarray) else item
    if not len(lines):
        return "0:0"  # an empty list is refused
    list_path.write_text("".join(f"{line}\n" for line in lines))
    return f"@{list_path}"


def flag_text(option: str, value: Any) -> str:
    name = {"concat_axis": "axis", "source_format": "from"}.get(option, option.replace("_", "-"))
    return f"--{name}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}"


def run_command(*words: Any) -> list[str]:
    """The lines of standard error."""
    with redirect_stderr(errors := io.StringIO()):
        try:
            status = main(list(map(str, words)))
        except SystemExit as usage:
            status = usage.code
    if status == 1:
        raise Refused(errors.getvalue().removeprefix("sptstore: ").strip())
    assert status == 0, f"the command ends with the status {status}: {errors.getvalue()[-200:]}"
    return errors.getvalue().splitlines()


def by_command(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    options, target = converting(case), target_in(folder, case)
    if "select" in options:
        items = enumerate(options["select"])
        options["select"] = [item_text(item, files[0].parent / f"list{number}") for number, item in items]
    flags = [flag_text(name, value) for name, value in options.items()]
    words = ["concat", *files, "-o", target] if len(files) > 1 else ["convert", *files, target]
    lines = run_command(*words, "--no-fsync", *flags)
    return replace(read_back(case, target), warnings=[line for line in lines if line.startswith("sptstore: warning")])


def c_options(options: dict[str, Any], *names: str) -> Any:
    members = {name: options[name] for name in names if name in options}
    if "dtype" in members:
        members["dtype"] = c_library.CONSTANTS[members["dtype"].upper()]
    if "shape" in members:
        members |= {"shape": c_library.int64s(members["shape"]), "ndim": len(members["shape"])}
    if "index_base" in members:
        members["index_base"] = c_library.CONSTANTS[("FROM_ZERO", "FROM_ONE")[members["index_base"]]]
    return c_files.options(skip_fsync=1, **members)


def by_c(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    options, target, (whole,) = reading(case), target_in(folder, case), parts_of(case)
    layout = str(options["layout"]) if "layout" in options else None
    to_read, to_pack = (*SIDED, "shape", "dtype", "dim_names", "threads"), ("duplicates", "index_width", "threads")
    if "select" not in options:
        c_library.call("convert", files[0], target, layout, c_options(options, *to_read, *to_pack), c_options({}))
        return replace(read_back(case, target), warnings=None)
    picks = c_files.picks(*(whole.indices_of(*pair) or [] for pair in enumerate(options["select"])))
    layout = layout or ("coo" if "duplicates" in options else None)
    if case.sources[0].kind == "spt" and "triangle" not in options:
        with c_files.file_of(files[0]) as file:
            part = c_library.Handle("file_select", file, *picks, layout, c_options(options, "dtype", *to_pack))
    else:
        loaded = c_library.Handle("load", files[0], None, c_options(options, *to_read))
        part = c_library.Handle("select", loaded, *picks, layout, c_options(options, *to_pack))
    c_library.call("save", target, part, c_options({}))
    return replace(holding(spt.load(target)), warnings=None)


RUNNERS = {
    "load": by_load,
    "lazy": by_lazy,
    "iter_entries": by_iter_entries,
    "check": by_check,
    "in memory": by_convert,
    "batches": by_convert,
    "limit": by_convert,
    "pipes": by_pipes,
    "command": by_command,
    "C": by_c,
    "in place": in_place,
}


def outcome_of(call: Callable[[], Outcome], batch: int) -> Outcome:
    with tiny_pieces(batch), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", spt.DataWarning)
        try:
            outcome = call()
        except (spt.Error, IndexError, Refused, c_library.Failure) as error:
            return Outcome(refusal=str(error))
    texts = [str(each.message) for each in caught if each.category is spt.DataWarning]
    return outcome if outcome.warnings is None else replace(outcome, warnings=[*outcome.warnings, *texts])


def run(case: Case, files: Sequence[Path], folder: Path) -> Outcome:
    """Whatever is written goes to `folder`, which is new."""
    folder.mkdir()
    outcome = outcome_of(lambda: RUNNERS[case.path](case, files, folder), case.batch)
    left = [path.name for path in folder.iterdir() if outcome.refusal or not path.name.startswith("out")]
    assert not left, f"files are left behind: {left}, after {outcome.refusal or 'success'}"
    return outcome
