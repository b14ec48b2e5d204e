"""Gives a call that takes `**options: Unpack[...]` the signature, the checks and the docstring of those options."""

import inspect
import os
from collections.abc import Callable, Sequence
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, Union, get_args, get_origin

from sptstore.io.options import ON, Parser

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
PLACEHOLDER = "{options}"


class Option(NamedTuple):
    annotation: Any
    meaning: str
    default: bool | None
    parse: Parser | None


def option_of(annotation: Any) -> Option:
    meaning, *rest = annotation.__metadata__
    default = True if ON in rest else False if annotation.__origin__ is bool else None
    return Option(annotation, meaning, default, next(filter(callable, rest), None))


def type_text(kind: Any) -> str:
    """A type as a NumPy-style docstring names it."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(type_text(each) for each in arguments if each is not NoneType))
    if origin is Literal:
        return "{" + ", ".join(map(repr, arguments)) + "}"
    if origin is Sequence and set(get_args(arguments[0]) or arguments) <= {int, str}:
        return f"sequence of {type_text(arguments[0])}"
    names = {Any: "object", Callable: "callable", Sequence: "tuple", os.PathLike: "path"}
    return names.get(origin or kind) or str(kind.__name__)


def documented(docstring: str, options: dict[str, Option]) -> str:
    before, after = docstring.split(PLACEHOLDER)
    lines = []
    for name, option in options.items():
        default = "optional" if option.default is None else f"default {option.default}"
        lines += [f"{name} : {type_text(option.annotation.__origin__)}, {default}", f"    {option.meaning}"]
    return before + before[before.rindex("\n") :].join(lines) + after


def takes_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a call, whose `options` then hold only what differs from the defaults, parsed."""
    signature = inspect.signature(function)
    *named, unpacked = signature.parameters.values()
    options = {name: option_of(each) for name, each in get_args(unpacked.annotation)[0].__annotations__.items()}

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        given = {}
        for name, value in keywords.items():
            if name in options:
                option = options[name]
                if option.annotation.__origin__ is bool:
                    value = bool(value)
                if value is not None and value is not option.default:
                    given[name] = option.parse(name, value) if option.parse else value
            elif name in signature.parameters and name != unpacked.name:
                given[name] = value
            else:
                sided = " or ".join(each for each in (f"source_{name}", f"target_{name}") if each in options)
                advice = f"; give {sided}" if sided else ""
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}{advice}")
        return function(*arguments, **given)

    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.annotation)
        for name, option in options.items()
    ]
    call.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
    call.__doc__ = function.__doc__ and documented(function.__doc__, options)
    return call
