"""Relation specs as written: the statements of grammars/relations.lark, before they meet data."""

from pathlib import Path
from typing import Any

import attrs
import lark
from lark import Token

from ruleweave.errors import InputError
from ruleweave.files import read_text
from ruleweave.options import Typed
from ruleweave.parsing import Language, syntax_error, unquote

MAX_SPEC_BYTES = 1_000_000
MAX_SHIFT = 1_000_000
EVERYTHING = "STAR"  # the type of the token `*`, which a quoted "*" is not

# A name is a lark Token: text that knows its line and column.
Names = tuple[Token, ...]


@attrs.frozen
class Term:
    """`times` steps along an axis, or `times` a vector in the order of the axes."""

    times: int
    direction: Token | tuple[int, ...]


@attrs.frozen
class Reference:
    """`name(context + terms)`: a variable, group or loop variable at a shift."""

    name: Token
    context: Token
    terms: tuple[Term, ...]


@attrs.frozen
class Loop:
    """`for name in values`."""

    name: Token
    values: Names


@attrs.frozen
class Definition:
    """`name(t) = (members) loops`."""

    name: Token
    members: tuple[Reference, ...]
    loops: tuple[Loop, ...]


@attrs.frozen
class Use:
    """`use generator(names, options)`."""

    generator: Token
    names: Names
    options: dict[str, str]


@attrs.define
class Spec:
    """A parsed spec. `spans` gives the axes of each variable that `var` or `target` declares."""

    source: object = None
    axes: Names = ()
    target: Token | None = None
    spans: dict[Token, Names] = attrs.Factory(dict)
    groups: dict[Token, Names] = attrs.Factory(dict)
    statements: list[Definition | Use] = attrs.Factory(list)

    def error(self, cause: str, token: Token) -> InputError:
        """An error at a token of this spec."""
        return InputError(cause, self.source, token.line, token.column)


def parse_spec(spec: str | Path) -> Spec:
    """Parse the text of a spec, or the file at a Path."""
    source = spec if isinstance(spec, Path) else None
    text = read_text(spec, MAX_SPEC_BYTES) if isinstance(spec, Path) else spec
    parsed: Spec = _LANGUAGE.parse(text, source)
    return attrs.evolve(parsed, source=source)


def _distinct(names: Names) -> Names:
    seen = set()
    for name in names:
        if name in seen:
            raise syntax_error(f"{name.value!r} is given twice", name)
        seen.add(name)
    return names


def _whole(digits: Token) -> int:
    if len(digits) > 20 or int(digits) > MAX_SHIFT:
        raise syntax_error(f"a shift is at most {MAX_SHIFT:,}", digits)
    return int(digits)


def _declare(spec: Spec, kind: str, names: Names, values: Names | None) -> None:
    if kind == "axes":
        if spec.axes:
            raise syntax_error("a spec has one axes line", names[0])
        spec.axes = names
        return
    if kind == "target":
        if spec.target is not None:
            raise syntax_error("a spec has one target", names[0])
        spec.target = names[0]
    for name in names:
        if name in spec.spans or name in spec.groups:
            raise syntax_error(f"{name.value!r} is declared twice", name)
        if values:
            (spec.groups if kind == "group" else spec.spans)[name] = values


@lark.v_args(inline=True)
class _Builder(lark.Transformer[Token, Spec]):
    def start(self, *statements: Any) -> Spec:
        spec = Spec()
        for statement in statements:
            if isinstance(statement, Definition | Use):
                spec.statements.append(statement)
            else:
                _declare(spec, *statement)
        return spec

    def axes(self, names: Names) -> object:
        return "axes", names, None

    def variables(self, names: Names, axes: Names) -> object:
        return "var", names, axes

    def target(self, name: Token, axes: Names | None) -> object:
        return "target", (name,), axes

    def group(self, name: Token, members: Names) -> object:
        return "group", (name,), members

    def use(self, generator: Token, *arguments: Token | tuple[Token, str]) -> Use:
        options = [each for each in arguments if isinstance(each, tuple)]
        _distinct(tuple(key for key, _ in options))
        names = tuple(each for each in arguments if isinstance(each, Token))
        return Use(generator, names, {key.value: value for key, value in options})

    def option(self, key: Token, value: Token) -> tuple[Token, str]:
        return key, unquote(value) if value.type == "STRING" else Typed(value)

    def relation(self, name: Token, context: Token, *rest: Reference | Loop) -> Definition:
        members = tuple(each for each in rest if isinstance(each, Reference))
        loops = tuple(each for each in rest if isinstance(each, Loop))
        _distinct(tuple(loop.name for loop in loops))
        for member in members:
            if member.context != context:
                cause = f"expected {context.value!r}, found {member.context.value!r}"
                raise syntax_error(cause, member.context)
        return Definition(name, members, loops)

    def loop(self, name: Token, values: Names) -> Loop:
        return Loop(name, values)

    def member(self, name: Token, context: Token, *terms: Term) -> Reference:
        return Reference(name, context, terms)

    def term(self, sign: Token, times: Token | None, direction: Token | tuple[int, ...]) -> Term:
        return Term(self.integer(sign, times) if times else int(sign + "1"), direction)

    def step(self, sign: Token, digits: Token) -> Term:
        return Term(1, (self.integer(sign, digits),))

    def vector(self, *steps: int) -> tuple[int, ...]:
        return steps

    def integer(self, sign: Token | None, digits: Token) -> int:
        return -_whole(digits) if sign == "-" else _whole(digits)

    def names(self, *names: Token) -> Names:
        return _distinct(names)

    def name(self, token: Token) -> Token:
        return token.update("NAME", unquote(token)) if token.type == "STRING" else token

    everything = generator = name


_WORDS = {
    "NAME": "a name",
    "STRING": "a name",
    "GENERATOR": "a name",
    "VALUE": "a value",
    "INTEGER": "a whole number",
    "SIGN": "'+' or '-'",
    "_END": "the end of the line",
}
_LANGUAGE = Language("relations.lark", _Builder(), _WORDS)
