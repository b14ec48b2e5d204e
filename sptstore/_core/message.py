"""What an error or a warning says, kept in parts so that its text never has to be parsed."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from string import Formatter
from typing import Literal

# A kind, and the text as Python shows it. "advice" is the "; " between the cause and the advice.
Part = tuple[Literal["text", "option", "quote", "array", "advice"], str]

MARKUP = re.compile(r"(`\w+(?:=False)?`|`\{\w+\}`|; )")


def fill(template: str, fields: Mapping[str, object]) -> Iterator[Part]:
    """Fill the fields of a piece of a template that has no markup."""
    formatter = Formatter()
    for words, name, specification, conversion in formatter.parse(template):
        yield "text", words
        if name is None:
            continue
        value = formatter.get_field(name, (), fields)[0]
        if isinstance(value, Message):
            yield from value.parts
        else:
            is_quote = conversion == "r" and isinstance(value, str)
            text = format(formatter.convert_field(value, conversion), specification or "")
            yield "quote" if is_quote else "text", text


class Message:
    """A template, as for `str.format`, and its fields.

    In the template, a name or a field in backticks is an option, perhaps with "=False". A string shown by `!r` is the
    quoted input, and "; " ends the cause and starts the advice. A field is only text, unless it is a Message itself.
    """

    def __init__(self, template: str, /, **fields: object) -> None:
        parts: list[Part] = []
        for piece in MARKUP.split(template):
            if piece == "; ":
                parts.append(("advice", piece))
            elif MARKUP.fullmatch(piece):
                parts.append(("option", piece.format_map(fields)))
            else:
                parts += fill(piece, fields)
        self.parts = tuple(parts)

    @classmethod
    def of_parts(cls, parts: Iterable[Part]) -> "Message":
        message = cls("")
        message.parts = tuple(parts)
        return message

    def __str__(self) -> str:
        return "".join(text for _, text in self.parts)

    def __repr__(self) -> str:
        return f"<Message {str(self)!r}>"

    def text(self, spell: Callable[[str], str]) -> str:
        """The text with each option, backticks included, replaced by what `spell` makes of its name."""
        return "".join(spell(text[1:-1]) if kind == "option" else text for kind, text in self.parts)

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text[1:-1].removesuffix("=False") for kind, text in self.parts if kind == "option"))

    @property
    def quoted(self) -> str | None:
        return next((text[1:-1] for kind, text in self.parts if kind == "quote"), None)

    @property
    def cause(self) -> "Message":
        """The message without its advice."""
        kinds = [kind for kind, _ in self.parts]
        return self.of_parts(self.parts[: kinds.index("advice")]) if "advice" in kinds else self

    def on_side(self, side: str, options: Container[str]) -> "Message":
        """The message as a call with two files words it: `source_key` for `key`."""

        def sided(option: str) -> str:
            return f"`{side}_{option[1:]}" if option[1:-1].removesuffix("=False") in options else option

        return self.of_parts((kind, sided(text) if kind == "option" else text) for kind, text in self.parts)

    def with_arrays(self, names: Mapping[str, str]) -> "Message":
        """The message with other names for the stored arrays, which are "positions[1]", "values" and so on."""
        return self.of_parts((kind, names.get(text, text) if kind == "array" else text) for kind, text in self.parts)
