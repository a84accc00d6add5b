"""Filling attrs classes from config values, and choosing plugins by name.

A field of type `Annotated[Choice, "agent"]` (or any other extension point) takes a plugin in any
of these forms: "nsm", "nsm:timing=paper", "noise:2" (the first option needs no key), or a table
such as {name = "nsm", timing = "paper"}. A table without a name sets the options of the field's
default. A list of plugins, other than environments, may be one text with commas: "odd,flip:0.1".
Where one encoder is expected, a list of them is a chain.
"""

import numbers
import os
import re
import tomllib
import types
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import attrs

from ruleweave.defaults import ENCODER_CHAIN
from ruleweave.errors import InputError, unknown
from ruleweave.files import locate
from ruleweave.registry import installed

T = TypeVar("T")

_COMMA = re.compile(r",(?![^(\[{]*[)\]}])")  # but not one in brackets, as in a regular expression
_SCALARS: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
    Path: ((str, os.PathLike), "a path"),
}


class Typed(str):
    """A value as typed on a command line: read as TOML, unless its field wants it as text."""


@attrs.frozen
class Choice:
    """A plugin that was asked for by name; `plugin` is its class, filled with the options."""

    point: str
    name: str
    plugin: Any

    @property
    def paths(self) -> list[Path]:
        """The files that its options name."""
        return [
            each for each in attrs.astuple(self.plugin, recurse=False) if isinstance(each, Path)
        ]

    def __str__(self) -> str:
        """The name, with each option that differs from its default."""
        if (self.point, self.name) == ("encoder", ENCODER_CHAIN):
            return ",".join(map(str, self.plugin.encoders))
        changed = (
            f"{field.alias}={plain(value)}"
            for field in attrs.fields(type(self.plugin))
            if field.init and (value := getattr(self.plugin, field.name)) != default_of(field)
        )
        return ":".join([self.name, *changed])


@attrs.frozen
class Origin:
    """Where values come from: the folder that paths start at, and whether they may run code.

    A plugin whose options would start a program or import a module says so by returning a
    description from a method `runs_code()`. Only the command line and Python are trusted with it.
    """

    folder: Path = Path()
    trusted: bool = False


CALLER = Origin(trusted=True)
STORED = Origin()


def choose(point: str, spec: object, origin: Origin = CALLER) -> Choice:
    """The plugin that `spec` asks for, at an extension point."""
    return _choose(point, spec, origin, "")


def fill(cls: type[T], values: Mapping[str, Any], origin: Origin = CALLER, key: str = "") -> T:
    """Build an attrs class from plain values, which must have exactly its fields' types."""
    fields = options_of(cast(type, cls))
    for name in values:
        if name not in fields:
            raise InputError(unknown("key", name, fields), key)
    for name, (field, _) in fields.items():
        if field.default is attrs.NOTHING and name not in values:
            raise InputError(f"the key {name!r} is missing", key)
    filled = {
        name: _convert(_named(values[name], field), hint, origin, f"{key}.{name}".lstrip("."))
        for name, (field, hint) in fields.items()
        if name in values
    }
    try:
        return cls(**filled)
    except ValueError as error:  # from the class's validators
        raise InputError(str(error.args[0]), key) from None


def plain(value: Any) -> Any:
    """The inverse of `fill` and `choose`: values fit for JSON or TOML, with None left out."""
    if isinstance(value, Choice):
        return {"name": value.name, **plain(value.plugin)}
    if attrs.has(type(value)):
        found = ((f.alias, getattr(value, f.name)) for f in attrs.fields(type(value)) if f.init)
        return plain(dict(found))
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def default_of(field: "attrs.Attribute[Any]") -> Any:
    """A field's default, or `attrs.NOTHING`."""
    factory = getattr(field.default, "factory", None)
    return field.default if factory is None else factory()


def as_table(point: str, spec: object) -> dict[str, Any]:
    """Any form of asking for a plugin, as a table of its name and options."""
    if isinstance(spec, Typed) and spec.startswith(("{", '"', "[")):
        spec = _read(spec, Any)
    if point == "encoder":
        spec = _chained(spec)
    if isinstance(spec, Mapping):
        if not isinstance(spec.get("name"), str | os.PathLike):
            raise InputError(f"the table needs the key 'name', to say which {point} it is")
        return {**as_table(point, spec["name"]), **{k: v for k, v in spec.items() if k != "name"}}
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"expected the name of the {point} or a table, found {spec!r}")
    text, offers = os.fspath(spec), installed().offers(point)
    name, *settings = [text] if _is_one_text(point, text) else re.split(r":(?=\w+=)", text)
    table: dict[str, Any] = {k: Typed(v) for k, _, v in (s.partition("=") for s in settings)}
    head, _, first = name.partition(":")
    is_offered = any(offer.name == head for offer in offers)
    if not is_offered and (reader := installed().for_file(point, name, "choose one, as NAME:FILE")):
        head, first = reader, name
    if first:
        fields = options_of(installed().find(point, head).load())
        if not fields:
            raise InputError(f"the {point} {head!r} has no options")
        table[next(iter(fields))] = Typed(first)
    return {"name": head, **table}


@cache
def options_of(cls: Any) -> dict[str, tuple["attrs.Attribute[Any]", Any]]:
    """Each option's field and type, by its key. Those that can be given by position come first."""
    hints = get_type_hints(cls, include_extras=True)
    fields = sorted(attrs.fields(cls), key=lambda field: field.kw_only)
    return {field.alias: (field, hints.get(field.name, Any)) for field in fields if field.init}


def _is_one_text(point: str, text: str) -> bool:
    """Whether all after the name is the one text that a plugin needs, as in `mask:id=[0-9]+`."""
    head, _, rest = text.partition(":")
    if "=" not in rest or all(offer.name != head for offer in installed().offers(point)):
        return False
    options = options_of(installed().find(point, head).load())
    kinds = [(hint, field.default) for field, hint in options.values()]
    return kinds == [(str, attrs.NOTHING)] and rest.partition("=")[0] not in options


def _chained(spec: object) -> object:
    """One encoder for a list of them, or for text such as "bins,reexpression"."""
    if isinstance(spec, list | tuple) and len(spec) == 1:
        spec = plain(spec[0]) if isinstance(spec[0], Choice) else spec[0]
    if isinstance(spec, str) and not spec.startswith(f"{ENCODER_CHAIN}:"):
        names = "|".join(re.escape(offer.name) for offer in installed().offers("encoder"))
        parts = re.split(rf",\s*(?=(?:{names})(?:[:,]|$))", spec)  # an option may hold commas too
        spec = parts if len(parts) > 1 else spec
    return {"name": ENCODER_CHAIN, "encoders": spec} if isinstance(spec, list | tuple) else spec


def _named(value: Any, field: "attrs.Attribute[Any]") -> Any:
    if isinstance(value, Typed) and isinstance(default_of(field), Choice):
        value = _read(value, Any) if value.startswith("{") else value
    is_nameless = isinstance(value, Mapping) and "name" not in value
    if is_nameless and isinstance(default := default_of(field), Choice):
        return {**plain(default), **value}
    return value


def _items(value: Any, hint: Any) -> Any:
    """What is given for a list, as its items."""
    if isinstance(value, str) and get_args(hint)[:1] == (Choice,):
        has_paths = get_args(hint)[1] == "environment"  # and a path may hold a comma
        return [value] if has_paths else [name.strip() for name in _COMMA.split(value)]
    return value if isinstance(value, list | tuple) else [value]


def _choose(point: str, spec: object, origin: Origin, key: str) -> Choice:
    if isinstance(spec, Choice):
        return spec
    try:
        table = as_table(point, spec)
        name = str(table.pop("name", ""))
        cls = installed().find(point, name).load()
    except InputError as error:
        raise InputError(str(error), key) from None
    plugin: Any = fill(cls, table, origin, key or name)
    if not origin.trusted and hasattr(plugin, "runs_code") and (what := plugin.runs_code()):
        raise InputError(f"a file may not {what}; ask on the command line or from Python", key)
    return Choice(point, name, plugin)


def _convert(value: Any, hint: Any, origin: Origin, key: str) -> Any:
    form, parts = get_origin(hint), get_args(hint)
    if form is Annotated and parts[0] is Choice:
        return _choose(parts[1], value, origin, key)
    if form in (Union, types.UnionType):
        return _convert_either(value, parts, origin, key)
    if isinstance(value, Typed):
        value = _read(value, hint)
    if form in (tuple, list):
        return form(_convert(item, parts[0], origin, key) for item in _items(value, parts[0]))
    if form in (dict, Mapping) and isinstance(value, Mapping):
        return {k: _convert(v, parts[1], origin, f"{key}.{k}") for k, v in value.items()}
    if attrs.has(hint) and isinstance(value, Mapping):
        return fill(hint, value, origin, key)
    return _convert_scalar(value, hint, origin, key)


def _convert_scalar(value: Any, hint: Any, origin: Origin, key: str) -> Any:
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise InputError(unknown("value", str(value), map(str, get_args(hint))), key)
        return value
    if hint is Any:
        return value
    accepted, words = _SCALARS.get(hint) or (get_origin(hint) or hint, "a table")
    if not isinstance(value, accepted) or (isinstance(value, bool) and hint is not bool):
        raise InputError(f"expected {words}, found {value!r}", key)
    if hint is Path:
        return locate(value, origin.folder)
    return hint(value) if hint in _SCALARS else value


def _convert_either(value: Any, hints: tuple[Any, ...], origin: Origin, key: str) -> Any:
    if value is None and type(None) in hints:
        return None
    errors = []
    for hint in (hint for hint in hints if hint is not type(None)):
        try:
            return _convert(value, hint, origin, key)
        except InputError as error:
            errors.append(error)
    if len(errors) == 1:
        raise errors[0]
    raise InputError("; or ".join(error.cause for error in errors), key)


def _read(text: Typed, hint: Any) -> Any:
    if get_origin(hint) in (tuple, list) and not text.startswith("["):
        return text  # it is read as an item
    if hint in (str, Path):
        return str(text)
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return str(text)
