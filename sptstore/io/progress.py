"""Progress over the steps of one call, on one scale."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

Progress: TypeAlias = bool | Callable[[int, int | None], Any] | None
Report: TypeAlias = Callable[[int, int], None]

BAR = "{percentage:3.0f}%|{bar:30}| {rate_fmt}, {remaining} left"
COUNTER = "{n_fmt}{unit} at {rate_fmt}"  # for a pipe, whose size is unknown


class Meter:
    """Reading and writing each take an equal share of the whole, in the unit of the step that reports first."""

    def __init__(self, show: Callable[[int, int | None], Any] | None, steps: int) -> None:
        self.show = show
        self.steps = steps
        self.share = self.done = 0
        self.unit = ""
        self.is_writing = self.knows_total = False

    def first_step(self) -> Report | None:
        def report(done: int, total: int) -> None:
            # In a stream both steps run at once, and the writer knows better how far it is.
            if not self.is_writing:
                self.share, self.unit = max(done, total), "B"
                self.report(done, bool(total))

        return report if self.show else None

    def last_step(self) -> Report | None:
        self.is_writing, read, is_alone = True, self.done, self.steps == 1 and not self.knows_total

        def report(done: int, total: int) -> None:
            if is_alone:
                self.share, self.unit, done, total = read + total, "", read + done, read + total
            self.report(self.share * (self.steps - 1) + self.share * min(done, total) // max(total, 1), True)

        return report if self.show else None

    def report(self, done: int, total_is_known: bool) -> None:
        self.done, self.knows_total = max(self.done, done), total_is_known
        if self.show:
            self.show(self.done, self.share * self.steps if total_is_known else None)

    def finish(self) -> None:
        self.report(self.share * self.steps, True)


@contextmanager
def metered(progress: Progress, steps: int = 1) -> Iterator[Meter]:
    if progress is not True or not (sys.stderr and sys.stderr.isatty()):
        yield Meter(None if isinstance(progress, bool) else progress, steps)
        return

    from tqdm import tqdm

    # Drawn only once the work has proved long.
    with tqdm(unit_scale=True, delay=0.5, miniters=0, leave=False) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total, bar.unit, bar.bar_format = total, meter.unit, BAR if total else COUNTER
            bar.update(done - bar.n)

        yield (meter := Meter(show, steps))
