"""A parse for people, and as JSON."""

from typing import Any

import attrs
import numpy as np

from ruleweave.parsing import quote
from ruleweave_plugins.tasks.patterns.parse import GAP, Parse, halves_of
from ruleweave_toolkit.text_table import text_table

_SAMPLE_TOKENS, _SAMPLE_CHARACTERS = 60, 300
_TOKEN_CHARACTERS = 70
_OPENING_CHARACTERS = 20_000


def summary(parse: Parse, top: int) -> str:
    """The top patterns as a table, and for text the first tokens."""
    saved = sum(pattern.saves for pattern in parse.ranked)
    lines = [
        f"{len(parse.language.saves):,} expressions save {saved:,.0f} bits, "
        f"leaving an entropy of {parse.states.entropy():,.0f}."
    ]
    rows = [
        [str(rank), f"{each.saves:,.0f}", f"{each.uses:,}", _name(parse, each.variable)]
        for rank, each in enumerate(parse.ranked[:top], 1)
    ]
    if rows:
        lines += ["", text_table([["rank", "bits saved", "uses", "pattern"], *rows], left=[3])]
    if parse.kind == "text" and len(parse.data):
        tokens = _opening(parse).tokens()[0][:_SAMPLE_TOKENS]
        sample = "|".join(tokens)[:_SAMPLE_CHARACTERS]
        lines += ["", f"The first tokens: {quote(sample)[1:-1]}"]
    return "\n".join(lines)


def as_json(parse: Parse) -> dict[str, Any]:
    """The patterns with each one's positions along the `axes`, and for text all the tokens."""
    patterns, words = [], _words(parse) if parse.kind == "text" else None
    for pattern in parse.ranked:
        variable = pattern.variable
        name = _name(parse, variable) if words is None else words[variable]
        entry: dict[str, Any] = {"name": name, "saves": round(pattern.saves, 2)}
        if parse.kind == "image":
            entry["shape"] = ["".join(row) for row in np.array([*".# "])[parse.shape(variable)]]
        patterns.append(entry | {"uses": pattern.uses, "at": parse.positions(variable).tolist()})
    return {
        "expressions": len(parse.language.saves),
        "entropy": round(parse.states.entropy(), 2),
        "axes": list(parse.language.axes),
        "patterns": patterns,
        **({"tokens": parse.tokens()} if parse.kind == "text" else {}),
    }


def _words(parse: Parse) -> list[str]:
    """The text of every variable. Adding up halves is much quicker than opening each token."""
    if (halves := halves_of(parse.language)) is None:
        return list(map(parse.token, range(len(parse.worth))))
    words = [letter.name for letter in parse.language.inputs]
    for left, right in halves:
        words.append(words[left] + words[right])
    return words


def _opening(parse: Parse) -> Parse:
    """The parse of the start of the first document, as cutting a long text takes seconds."""
    first = next(filter(None, parse.data.texts), "")
    opening = attrs.evolve(parse.data, texts=(first[:_OPENING_CHARACTERS],))
    states = parse.language.parse(opening.tokens(parse.language.inputs))
    return attrs.evolve(parse, data=opening, states=states)


def _name(parse: Parse, variable: int) -> str:
    if parse.kind == "text":
        token = parse.token(variable)
        more = f"{GAP} ({len(token):,} characters)" if len(token) > _TOKEN_CHARACTERS else ""
        return quote(token[:_TOKEN_CHARACTERS]) + more
    if parse.kind != "image":
        return parse.name(variable)
    shape = parse.shape(variable)
    counts = ((np.sum(shape == value), word) for value, word in ((1, "white"), (0, "black")))
    pixels = " and ".join(f"{count} {word}" for count, word in counts if count)
    return f"{shape.shape[1]} x {shape.shape[0]} shape of {pixels} pixels"
