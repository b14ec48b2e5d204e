"""Reading a file once, into runs that can be passed over again and again."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from sptstore._core.columns import check_one_sided
from sptstore.io.large.batches import Batch
from sptstore.io.large.budget import Budget
from sptstore.io.large.mirrors import in_pairs, sides_of
from sptstore.io.large.runs import Order, Run, merge, read_runs, settled, spill_file, write_runs
from sptstore.io.options import Triangle


class Spill(NamedTuple):
    runs: Sequence[Run]
    order: Order | None
    size: int  # of a batch
    budget: Budget

    @property
    def number_of_entries(self) -> int:
        return sum(run.size for run in self.runs)

    def run_by_run(self) -> Iterator[Batch]:
        """Mirrors come last, as they do in memory."""
        return (read_runs([run]) for run in sorted(self.runs, key=lambda run: run.is_mirror))

    def batches(self) -> Iterator[Batch]:
        return merge(self.runs, self.order, self.size, self.budget) if self.order else self.run_by_run()


def noting_sides(batches: Iterable[Batch], sides: set[str]) -> Iterator[Batch]:
    for batch in batches:
        sides |= sides_of(batch)
        yield batch
        del batch


def refuse_both_triangles(spill: Spill, extent: int, base: int) -> None:
    """The check that loading makes of a file that has entries on both sides of its diagonal."""
    stored = spill._replace(runs=[run for run in spill.runs if not run.is_mirror])
    for pairs in in_pairs(stored.run_by_run(), extent, "first", spill.size, spill.budget):
        check_one_sided(pairs.columns, base, spill.budget.call())


def spill(
    batches: Iterable[Batch],
    triangle: Triangle | None,
    order: Order | None,
    size: int,
    budget: Budget,
    stack: ExitStack,
) -> Spill:
    sides: set[str] = set()
    file = stack.enter_context(spill_file(budget))
    runs = write_runs(file, noting_sides(batches, sides) if triangle else batches, order, budget)
    result = Spill(settled(runs), order, size, budget)
    if triangle and len(sides) > 1:
        refuse_both_triangles(result, *triangle)
    return result
