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
    """Joins the progress of reading and of writing into one count that never goes back.

    Each step has an equal share, in the unit of the step that reports first. `position` may say how far reading is in
    a compressed file, whose text has no known length. `part` is the number of the current file, and of all the files.
    """

    def __init__(self, show: Callable[[int, int | None], Any] | None, steps: int) -> None:
        self.show, self.steps = show, steps
        self.share = self.done = self.read = 0
        self.unit = ""
        self.is_writing = self.knows_total = False
        self.position: Callable[[], tuple[int, int]] | None = None
        self.part = (0, 1)

    def update(self, step: str, done: int, total: int) -> None:
        """Take a report from the engine. Where both steps run at once, the writer's reports count."""
        if step != "reading" and total:
            self.note_writing(step == "streaming", done, total)
        elif step == "reading" and not self.is_writing:
            self.note_reading(*(self.position() if self.position else (done, total)))

    def note_reading(self, done: int, total: int) -> None:
        number, count = self.part
        if done == total == 0:
            return
        if not self.knows_total:
            self.share, self.unit = max(self.share, done, total * count), "B"
        if total:
            self.report(self.share * (number * total + min(done, total)) // (count * total), True)
        elif not self.knows_total:
            self.report(done, False)

    def note_writing(self, is_streaming: bool, done: int, total: int) -> None:
        if not self.is_writing:
            if not self.knows_total and (is_streaming or not self.share):
                self.share, self.steps, self.unit = self.done + total, 1, ""
            self.is_writing, self.read = True, self.done if is_streaming or self.steps == 1 else self.share
        self.report(self.read + (self.share * self.steps - self.read) * min(done, total) // total, True)

    def report(self, done: int, total_is_known: bool) -> None:
        self.done, self.knows_total = max(self.done, done), total_is_known
        if self.show:
            self.show(self.done, self.share * self.steps if total_is_known else None)

    def finish(self) -> None:
        self.share = self.share or 1  # Work that was too small to report is done all the same.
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
