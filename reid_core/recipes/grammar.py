"""The expression language. Text is parsed, never evaluated.

sum     = term {"+" term}
term    = [number "*"] (call | "(" sum ")")
call    = name ["(" [call] {name "=" value} ")"]     with commas between arguments
value   = number | true | false | word | quoted | "[" {value} "]"
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reid_core.components.registry import NAME
from reid_core.errors import InputError

MAX_LENGTH = 10_000
MAX_DEPTH = 16

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WEIGHT = re.compile(rf"({_NUMBER.pattern})\s*\*")
_KEY = re.compile(rf"({NAME.pattern})\s*=")
_WORD = re.compile(r"""[^\s,()\[\]='"]+""")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")  # No escapes, so Windows paths stay as typed.
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Place:
    """A position in what the user typed."""

    text: str
    offset: int

    def error(self, message: str) -> InputError:
        """An error that points here."""
        start = max(0, self.offset - 50)
        excerpt = re.sub(r"\s", " ", self.text[start : self.offset + 24])
        return InputError(f"{message}\n  {excerpt}\n  {' ' * (self.offset - start)}^")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make an input error inside the block point here."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None


@dataclass(frozen=True)
class Call:
    name: str
    source: Call | None
    settings: dict[str, object]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Term:
    weight: float
    body: Call | list[Term]


def parse_sum(text: str) -> list[Term]:
    """A feature expression, such as `gog(space=all)+2*lomo`."""
    return _Parser(text).whole(_Parser.sum)


def parse_call(text: str) -> Call:
    """One component with its settings, such as `xqda(reg=1e-3)`."""
    return _Parser(text).whole(_Parser.call)


def parse_value(text: str) -> object:
    """One setting's value."""
    return _Parser(text).whole(_Parser.value)


def format_value(value: object) -> str:
    """The text that parses back to a value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_value, value))}]"
    text = str(value)
    if _WORD.fullmatch(text) and _interpret(text) == text:
        return text
    return f'"{text}"' if "'" in text else f"'{text}'"


def _interpret(word: str) -> object:
    if _NUMBER.fullmatch(word):
        return int(word) if word.lstrip("+-").isdigit() and len(word) < 40 else float(word)
    return {"true": True, "false": False}.get(word.lower(), word)


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(
                f"An expression may have {MAX_LENGTH:,} characters, not {len(text):,}."
            )
        self.text = text
        self.offset = 0
        self.depth = 0

    def whole[T](self, rule: Callable[[_Parser], T]) -> T:
        result = rule(self)
        if self.here().offset < len(self.text):
            raise self.here().error(f"Unexpected {self.text[self.offset]!r}.")
        return result

    def sum(self) -> list[Term]:
        terms = [self.term()]
        while self.take("+"):
            terms.append(self.term())
        return terms

    def term(self) -> Term:
        place = self.here()
        weight = float(found[1]) if (found := self.match(_WEIGHT)) else 1.0
        if not 1e-6 <= weight <= 1e6:
            raise place.error("A weight must be positive, from 1e-6 to 1e6.")
        if not self.take("("):
            return Term(weight, self.call())
        with self.nested():
            terms = self.sum()
        if not self.take(")"):
            raise self.here().error("Expected '+' or ')'.")
        return Term(weight, terms)

    def call(self) -> Call:
        place = self.here()
        if not (name := self.match(NAME)):
            raise place.error("Expected a name.")
        source = None
        settings: dict[str, object] = {}
        for index in self.items(")") if self.take("(") else ():
            argument = self.here()
            if key := self.match(_KEY):
                if key[1].lower() in settings:
                    raise argument.error(f"The setting {key[1]} is given twice.")
                settings[key[1].lower()] = self.value()
            elif index == 0:
                source = self.call()
            else:
                raise argument.error("Expected a setting, as name=value.")
        return Call(name[0].lower(), source, settings, place)

    def value(self) -> object:
        place = self.here()
        if self.take("["):
            return [self.value() for _ in self.items("]")]
        if quoted := self.match(_QUOTED):
            return quoted[0][1:-1]
        if not (word := self.match(_WORD)):
            unclosed = self.text.startswith(("'", '"'), self.offset)
            raise place.error("This quote is never closed." if unclosed else "Expected a value.")
        value = _interpret(word[0])
        if isinstance(value, float) and not math.isfinite(value):
            raise place.error("This number is too large.")
        return value

    def items(self, closer: str) -> Iterator[int]:
        """Stop before each comma-separated item, for the caller to read it."""
        with self.nested():
            index = 0
            while not self.take(closer):
                yield index
                index += 1
                if not self.take(",") and not self.text.startswith(closer, self.offset):
                    raise self.here().error(f"Expected ',' or '{closer}'.")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.here().error(f"Brackets may be nested {MAX_DEPTH} deep at most.")
        yield
        self.depth -= 1

    def here(self) -> Place:
        """The place of the next character that is not a space."""
        if space := _SPACE.match(self.text, self.offset):
            self.offset = space.end()
        return Place(self.text, self.offset)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.here().offset):
            self.offset = found.end()
        return found

    def take(self, symbol: str) -> bool:
        return self.match(re.compile(re.escape(symbol))) is not None
