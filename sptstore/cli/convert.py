"""Convert a file to another format or layout."""

import argparse
import errno
import os
import re

import sptstore
from sptstore._arrays import value_type
from sptstore.cli.terminal import source_named, target_named
from sptstore.io.files import ON_BOTH_SIDES
from sptstore.io.formats import FORMATS

DIALECTS = ("frostt", "mlir", "parti", "sptensor")
FIELDS = ("real", "integer", "unsigned-integer", "complex", "pattern")
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def flag(option: str) -> str:
    """The flag for an argument of `sptstore.convert`."""
    return {"source_format": "--from", "target_format": "--to", "overwrite": "--force"}.get(
        option, "--" + option.replace("_", "-")
    )


def flag_from_elsewhere(option: str) -> str:
    """How another command points to the flag that would cure a file."""
    return "convert's " + flag(f"source_{option}" if option in ON_BOTH_SIDES else option)


def integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.split("[,x]", text)))


def dtype(name: str) -> str:
    value_type(name)
    return name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: sptstore convert web.mtx.gz web.tns --layout csr"
    parser.add_argument("source", metavar="IN", help="a file, or - for standard input")
    parser.add_argument("target", metavar="OUT", help="a file, or - for standard output")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument("--threads", type=int, help="default: the CPUs that the process may use")
    parser.add_argument("--memory-limit", metavar="SIZE", help="refuse a tensor above this size, such as 2GB")

    reading = parser.add_argument_group("reading", "These override what IN says or leaves open.")
    writing = parser.add_argument_group("writing", "A field and a symmetry are verified against the data.")
    for side, group in (("source", reading), ("target", writing)):
        group.add_argument(flag(f"{side}_format"), dest=f"{side}_format", choices=list(FORMATS))
        group.add_argument(f"--{side}-key", metavar="KEY", help="a path inside an HDF5 file")
        group.add_argument(f"--{side}-dialect", choices=DIALECTS, help="of a .tns file")
        group.add_argument(f"--{side}-field", choices=FIELDS, help="of a .mtx file")
        group.add_argument(f"--{side}-symmetry", choices=SYMMETRIES, help="of a .mtx file")
    reading.add_argument("--dtype", type=dtype, help="the value type, such as float32")
    reading.add_argument("--shape", type=integers, help="such as 6x7x8")
    reading.add_argument("--index-base", type=int, choices=(0, 1))
    reading.add_argument("--axes", type=integers, help="transpose on the way in, such as 1,0")
    writing.add_argument("--comment", help="default: the comment of IN")
    writing.add_argument("--compression", choices=("gzip",), help="of an HDF5 file")
    writing.add_argument("--binsparse-version", choices=("0.1.0", "0.1"), help="Finch needs 0.1")
    writing.add_argument("--no-fsync", dest="fsync", action="store_false", help="do not wait for the disk")

    packing = parser.add_argument_group("packing")
    packing.add_argument("--layout", help="such as csr or csf:2,0,1; text is written in the layout's order")
    packing.add_argument("--index-width", type=int, choices=(32, 64))
    packing.add_argument("--duplicates", choices=("sum", "first", "last", "error"))


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "force")}
    source, target = options.pop("source"), options.pop("target")
    if target == "-" and not arguments.target_format:
        raise ValueError("writing to standard output needs `target_format`")
    if target != "-" and os.path.isfile(target) and not arguments.force and not arguments.target_key:
        raise FileExistsError(errno.EEXIST, "the file exists; pass --force to replace it", target)
    sptstore.convert(source_named(source), target_named(target), overwrite=arguments.force, progress=True, **options)
