"""Describe the tensors in a file, from its header."""

import argparse
import json
from dataclasses import fields
from typing import Any

import sptstore
from sptstore.cli.terminal import printable, source_named
from sptstore.io.options import TensorInfo

FOUND_BY_SCAN = ("shape", "number_of_entries")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE", help="a file, or - for standard input")
    parser.add_argument("--scan", action="store_true", help="read the whole file for what its header leaves out")
    parser.add_argument("--json", action="store_true", help="print a JSON list, with an object for each tensor")


def plain_facts(tensor: TensorInfo) -> dict[str, Any]:
    facts = {field.name: getattr(tensor, field.name) for field in fields(tensor)}
    facts["dtype"] = None if tensor.dtype is None else tensor.dtype.name
    facts["layout"] = tensor.layout and (tensor.layout.name or str(tensor.layout))
    return facts


def print_facts(facts: dict[str, Any]) -> None:
    if facts["shape"] is not None:
        facts["shape"] = " x ".join(map(str, facts["shape"])) or "scalar"
    facts["comment"] = facts.pop("comment")  # last, because it can be long
    for name, fact in facts.items():
        if fact is None and name not in FOUND_BY_SCAN:
            continue
        label = name.removeprefix("number_of_")
        for line in ("unknown without --scan" if fact is None else str(fact)).split("\n"):
            print(f"{label:9} {printable(line.expandtabs())}".rstrip())
            label = ""


def run(arguments: argparse.Namespace) -> None:
    tensors = [plain_facts(tensor) for tensor in sptstore.info(source_named(arguments.source), scan=arguments.scan)]
    if arguments.json:
        print(json.dumps(tensors, indent=2))
        return
    for number, facts in enumerate(tensors):
        print(end="\n" if number else "")
        print_facts(facts)
