"""The declared options, written into the docstrings of the calls that take them."""

from collections.abc import Callable
from typing import Any, TypeVar

from sptstore.io.options import Group, Option

Function = TypeVar("Function", bound=Callable[..., Any])

PLACEHOLDER = "{options}"


def entry_of(name: str, option: Option) -> list[str]:
    kind = "{" + ", ".join(map(repr, option.choices)) + "}" if option.choices else option.kind
    default = "optional" if option.default is None else f"default {option.default}"
    return [f"{name} : {kind}, {default}", f"    {option.meaning}"]


def with_options(*groups: type[Group] | tuple[type[Group], str]) -> Callable[[Function], Function]:
    """Fill in "{options}" with those of these groups, each perhaps with its side, that the function takes."""
    declared = {
        public: group.declared()[name]
        for group, side in (each if isinstance(each, tuple) else (each, "") for each in groups)
        for public, name in group.public_names(side).items()
    }

    def document(function: Function) -> Function:
        if function.__doc__:
            before, after = function.__doc__.split(PLACEHOLDER)
            line_start = before[before.rindex("\n") :]
            taken = [name for name in function.__kwdefaults__ or () if name in declared]
            lines = [line for name in taken for line in entry_of(name, declared[name])]
            function.__doc__ = before + line_start.join(lines) + after
        return function

    return document
