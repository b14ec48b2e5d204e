"""Run each workload beside its peer, interleaved and on the same cores, and print a Markdown table."""

import argparse
import os
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from tools.benchmark.data import DISTRIBUTIONS, Data
from tools.benchmark.measure import Measurement, Times, measure

HEADINGS = ["Workload", "Peer", "Peer ms", "Our ms", "One thread", "Ratio", "Target", "Peak memory added"]


def milliseconds(times: Times) -> str:
    digits = 0 if times.best > 0.01 else 2
    return f"{times.best * 1000:.{digits}f} ({times.median * 1000:.{digits}f})"


def memory(measured: Measurement, input_bytes: int) -> str:
    text = f"{measured.peak_bytes / 1e6:.0f} MB"
    if input_bytes:
        return f"{text}: result + {(measured.peak_bytes - measured.result_bytes) / input_bytes:.2f}x input"
    return f"{text}: {measured.peak_bytes / measured.result_bytes:.2f}x result" if measured.result_bytes > 1e6 else text


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression for the rows to run")
    parser.add_argument("--entries", type=int, default=10_000_000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--distribution", choices=DISTRIBUTIONS, default="uniform")
    arguments = parser.parse_args()

    # The peers size their thread pools as they load.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    from tools.benchmark.workloads import ROWS

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    print(f"{arguments.entries:,} {arguments.distribution} entries, {arguments.threads} threads of {processor[0]};")
    print(
        ", ".join(f"{name} {version(name)}" for name in ("scipy", "polars", "numpy", "h5py", "binsparse")),
        end="; best (median)\n\n",
    )
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    for row in ROWS:
        if not re.search(arguments.rows, row.name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            workload = row.prepare(Data(arguments.entries, arguments.distribution, Path(folder)))
            measured = measure(workload, arguments.threads, arguments.repeats)
        ratio = measured.peer.best / measured.ours.best
        times = map(milliseconds, (measured.peer, measured.ours, measured.one_thread))
        target = f"{row.target:g}x" + (" missed" if ratio < row.target else "")
        print_row([row.name, row.peer, *times, f"{ratio:.1f}x", target, memory(measured, workload.input_bytes)])


main()
