"""What users may rely on. To add to it, run this file: it prints the new data/public.txt."""

import argparse
import dataclasses
import inspect
import re

from helpers import DATA, ROOT

import sptstore as spt
import sptstore.dask
from sptstore.cli import make_parser

PROTOCOLS = ("__getitem__", "__enter__", "_repr_html_")


def signature(function):
    """Without annotations, whose spelling changes with Python's version."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([part.replace(annotation=part.empty) for part in parameters if part.name != "self"])


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for name in sorted({*vars(kind), *fields}):
        member = getattr(kind, name, None)
        if name in PROTOCOLS or not name.startswith("_"):
            yield f"{kind.__name__}.{name}{signature(member) if callable(member) and name not in PROTOCOLS else ''}"


def python_surface():
    for module in (spt, sptstore.dask):
        for name in module.__all__:
            if inspect.isclass(thing := getattr(module, name)):
                yield f"class {module.__name__}.{name}: {', '.join(base.__name__ for base in thing.__bases__)}"
                yield from members(thing)
            else:
                yield f"{module.__name__}.{name}{signature(thing)}"


def command_surface(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from command_surface(command)
        else:
            value = "" if action.nargs == 0 else "|".join(map(str, action.choices or ["VALUE"]))
            usage = f"{'/'.join(action.option_strings)} {value}" if action.option_strings else action.metavar
            yield f"$ {parser.prog} {usage}".rstrip()


def surface():
    return [*python_surface(), *command_surface(make_parser())]


def test_the_public_surface_is_the_listed_one():
    assert surface() == (DATA / "public.txt").read_text().splitlines()


def test_the_package_shows_no_other_name():
    shown = {name for name, thing in vars(spt).items() if not name.startswith("_") and not inspect.ismodule(thing)}
    assert shown == set(spt.__all__)


def test_constructors_keep_their_parameters():
    """Compiled classes have no signature to list."""
    assert spt.Builder(shape=(2,), dtype="int8").finish().dtype == spt.Builder((2,), "int8").finish().dtype
    layout = spt.Layout(levels=["dense"] * 3, order=[1, 0, 0], blocks={0: 2}, pos_width=8, crd_width=16)
    assert layout == spt.Layout(["dense"] * 3, [1, 0, 0], blocks=[2, 1], pos_width=8, crd_width=16)
    parts = {"kind": "sparse", "container": "tensor", "shape": (3,), "element_type": "i4"}
    parts |= {"indices": [[2]], "values": [1], "layout": "csf"}
    assert spt.Literal(**parts) == spt.Literal(*parts.values())


def test_the_reference_has_every_name_and_option():
    documented = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", (ROOT / "docs" / "python.md").read_text()))))
    names = re.findall(r"(?:\.|[(*]|, )(?:source_|target_)?([a-zA-Z]\w*)", "\n".join(python_surface()))
    assert set(names) - documented == set()


if __name__ == "__main__":
    print(*surface(), sep="\n")
