"""Laying out a rule file evenly, keeping its comments, its order and its author's notation."""

import itertools
import re
from collections.abc import Iterator

from ruleweave.rules.parser import is_for_tables, parse_lines
from ruleweave.tables.syntax import TABLE_SYNTAX

MAX_ALIGNED = 72  # a longer rule does not push its neighbours' comments to the right

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|#.*|->|(?:[\w.+|*]|-(?!>)|\([^()\s"#;]*\))++|\S')
_NO_SPACE_BEFORE, _NO_SPACE_AFTER = frozenset(",%}/="), frozenset("{/=")

_Line = tuple[str, str]  # a rule and its comment; either may be empty


def format_rules(text: str, source: str | None = None) -> str:
    """The same rules, one a line and evenly spaced, with their comments and order.

    Args:
        text: The text of a rule file: for agents, for tables, or a whole model.
        source: Its name, for a syntax error.

    Example:
        >>> format_rules("0b,1a->G#sure")
        '0b, 1a -> G  #sure\\n'
    """
    if is_for_tables(text):
        TABLE_SYNTAX.parse(text, source)
        split = _split_table_rules
    else:
        parse_lines(text, source)
        split = _split
    lines = (each for line in re.split(r"\r\n?|\n", text.lstrip("\ufeff")) for each in split(line))
    paragraphs = (list(group) for filled, group in itertools.groupby(lines, any) if filled)
    return "\n".join(map(paragraph, paragraphs))


def _split(line: str) -> Iterator[_Line]:
    tokens = _TOKEN.findall(line)
    comment = tokens.pop().rstrip() if tokens and tokens[-1].startswith("#") else ""
    groups = itertools.groupby(tokens, ";".__eq__)
    *earlier, last = [_spaced(list(group)) for is_end, group in groups if not is_end] or [""]
    yield from ((rule, "") for rule in earlier)
    yield last, comment


def _spaced(tokens: list[str]) -> str:
    tokens = ["->" if token == "→" else token for token in tokens]
    return tokens[0] + "".join(
        token if before in _NO_SPACE_AFTER or token in _NO_SPACE_BEFORE else f" {token}"
        for before, token in itertools.pairwise(tokens)
    )


def _split_table_rules(line: str) -> Iterator[_Line]:
    """Only the grammar can tell a minus from a hyphen, so it finds the tokens."""
    tokens = TABLE_SYNTAX.tokens(line + "\n")[:-1]
    comment = line[tokens[-1].end_pos if tokens else 0 :].strip()
    groups = itertools.groupby(tokens, ";".__eq__)
    *earlier, last = [_spaced_table_rule(list(own)) for is_end, own in groups if not is_end] or [""]
    yield from ((rule, "") for rule in earlier)
    yield last, comment


def _spaced_table_rule(tokens: list[str]) -> str:
    """A probability follows the arrow, and is written `: 9/10`. A count is written `red: 9`."""
    pieces, is_effect = [], False
    for before, token in itertools.pairwise(["(", *tokens]):
        is_effect = is_effect or token in ("->", "→")
        is_tight = "/" in (before, token) if is_effect else token == ":"
        is_tight = is_tight or before in ("(", "{") or token in (",", "%", ")", "}")
        pieces += ["" if is_tight else " ", "->" if token == "→" else token]
    return "".join(pieces)


def paragraph(lines: list[_Line]) -> str:
    """Rules, one a line, with their comments aligned."""
    widths = (len(rule) for rule, comment in lines if comment and len(rule) <= MAX_ALIGNED)
    width = max(widths, default=0)
    return "".join(
        f"{rule:{width}}  {comment}\n" if rule and comment else f"{rule}{comment}\n"
        for rule, comment in lines
    )
