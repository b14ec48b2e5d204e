"""Fuzz each target for a time. Needs clang and its libFuzzer. Inputs that fail are kept in build/fuzzer/findings."""

import argparse
import resource
import subprocess
import sys
from pathlib import Path

from tools.fuzz.seeds import SEEDS, write_seeds
from tools.instrumented import FUZZER


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, program: Path, seconds: int) -> bool:
    corpus, findings = FUZZER.folder / "corpus" / target, FUZZER.folder / "findings"
    write_seeds(target, corpus)
    findings.mkdir(exist_ok=True)
    options = {
        "max_total_time": seconds,
        "max_len": 4096,
        "timeout": 30,
        "print_final_stats": 1,
        "artifact_prefix": f"{findings}/{target}-",
    }
    before = cpu_seconds()
    done = subprocess.run([program, corpus, *(f"-{name}={value}" for name, value in options.items())])
    print(f"{target}: {'a finding' if done.returncode else 'nothing'} in {cpu_seconds() - before:.0f} CPU seconds")
    return done.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("--target", action="append", choices=SEEDS, help="by default, all of them")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    arguments = parser.parse_args()
    programs = {target: FUZZER.fuzz_target(target, "-fsanitize=fuzzer") for target in arguments.target or SEEDS}
    sys.exit(sum(not fuzz(target, program, arguments.seconds) for target, program in programs.items()))
