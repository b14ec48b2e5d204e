"""Progress over the steps of one call, on one scale."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

Progress: TypeAlias = bool | Callable[[int, int | None], Any] | None
Report: TypeAlias = Callable[[int, int], None]


class Meter:
    """Each step takes an equal share of the whole, in the unit of the first."""

    def __init__(self, show: Callable[[int, int | None], Any] | None, steps: int) -> None:
        self.show = show
        self.steps = steps
        self.share = 0

    def first_step(self) -> Report | None:
        def report(done: int, total: int) -> None:
            self.share = max(done, total)
            self.report(done, bool(total))

        return report if self.show else None

    def last_step(self) -> Report | None:
        def report(done: int, total: int) -> None:
            self.report(self.share + self.share * done // max(total, 1), True)

        if self.steps == 1:
            return self.first_step()
        return report if self.show else None

    def report(self, done: int, total_is_known: bool) -> None:
        if self.show:
            self.show(done, self.share * self.steps if total_is_known else None)

    def finish(self) -> None:
        self.report(self.share * self.steps, True)


@contextmanager
def metered(progress: Progress, steps: int = 1) -> Iterator[Meter]:
    if progress is not True or not (sys.stderr and sys.stderr.isatty()):
        yield Meter(None if isinstance(progress, bool) else progress, steps)
        return

    from tqdm import tqdm

    # Drawn only once the work has proved long.
    with tqdm(unit="", unit_scale=True, delay=0.5, leave=False) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield Meter(show, steps)
