"""A plugin's options, as `ruleweave plugins show` lists them."""

import inspect
import json
import types
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs

from ruleweave.options import Choice, default_of, options_of, plain
from ruleweave.registry import Entry

_WORDS = {bool: "true/false", int: "integer", float: "number", str: "text", Path: "path"}


def describe(entry: Entry) -> str:
    """The offer's summary, its class's docstrings, and each option's type and default."""
    cls, offer = entry.load(), entry.offer
    if entry.point == "command":
        return f"command {offer.name}, from {entry.package}: see `ruleweave {offer.name} --help`"
    documented = (base for base in cls.__mro__ if attrs.has(base) and base.__doc__)
    options = [
        f"  {name:<18}{_kind(hint):<28} {_default(field)}"
        for name, (field, hint) in options_of(cls).items()
    ]
    return "\n\n".join(
        [
            f"{entry.point} {offer.name}, from {entry.package}: {offer.summary}",
            *(inspect.cleandoc(base.__doc__ or "") for base in documented),
            "\n".join(["Options:", *options]) if options else "It has no options.",
        ]
    )


def _kind(hint: Any) -> str:
    form, parts = get_origin(hint), get_args(hint)
    if form is Annotated and parts[0] is Choice:
        return f"{parts[1]} plugin"
    if form in (Union, types.UnionType):
        return " or ".join(_kind(part) for part in parts if part is not type(None))
    if form is Literal:
        return " or ".join(map(json.dumps, parts))
    if form in (tuple, list):
        return f"list of {_kind(parts[0])}"
    return _WORDS.get(hint, "table")


def _default(field: "attrs.Attribute[Any]") -> str:
    default = default_of(field)
    if default is attrs.NOTHING:
        return "required"
    return "optional" if default is None else f"default {json.dumps(plain(default), default=str)}"
