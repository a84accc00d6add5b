"""Reading rule files for agents."""

import math
import os
import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

import attrs
from lark import Token, Transformer, v_args

from ruleweave.agents.observations import PLAIN, Readings
from ruleweave.errors import InputError
from ruleweave.files import locate, read_text
from ruleweave.parsing import Language, quote, syntax_error, unquote
from ruleweave.rules import numbers
from ruleweave.rules.conflicts import check_consistent
from ruleweave.rules.rule import ENDINGS, GAP, SHORT_EPISODE, Cause, Effect, Episode, Rule, Rules
from ruleweave.tables.syntax import TABLE_SYNTAX

MAX_RULE_BYTES = 20_000_000
MAX_RULES = 100_000

_ARROWS = re.compile(r'"(?:[^"\\\n]|\\.)*+"|#.*|(->|→)')  # outside names and comments

RuleSource = str | os.PathLike[str] | Rules | None
"""Rule text, the path of a rule file, or rules already read."""


@attrs.frozen
class _Sensors:
    """`{door=open}`, with its first token to locate it."""

    readings: Readings | None
    token: Token


_Seen = Token | _Sensors
_Written = tuple[_Seen, Token | None, _Seen | None]  # an episode's three optional parts


def _token(seen: _Seen) -> Token:
    return seen.token if isinstance(seen, _Sensors) else seen


def _name(token: Token) -> str | None:
    """The name that a word or string stands for; None for `*`."""
    if token.type == "STRING":
        return unquote(token)
    if token != "*" and "*" in token:
        raise syntax_error(f"* stands alone; for a name, write {quote(token)}", token)
    return None if token == "*" else str(token)


def _pattern(seen: _Seen) -> Readings | None:
    if isinstance(seen, _Sensors):
        return seen.readings
    if seen in ENDINGS:
        raise syntax_error(f"{seen} ends a trip, so it cannot be in a cause", seen)
    name = _name(seen)
    return () if seen == "_" else None if name is None else ((PLAIN, name),)


def _effect(seen: _Seen) -> Effect:
    if isinstance(seen, Token) and seen in ENDINGS:
        return ENDINGS[seen]
    if (readings := _pattern(seen)) is None:
        raise syntax_error("an effect cannot be *", _token(seen))
    return readings


def _episode(first: _Seen, action: Token | None, output: _Seen | None) -> Episode:
    """Read an episode; `output` is what the episode before it wrote after its `/`."""
    column = _token(first).column or 0
    if action is not None:
        episode = Episode(_pattern(first), _name(action), column, action.column)
    elif isinstance(first, _Sensors):
        raise syntax_error("expected an action after these sensors", first.token)
    elif short := SHORT_EPISODE.fullmatch(first):
        seen, done = (None if part == "*" else part for part in short.groups())
        episode = Episode(((PLAIN, seen),) if seen else None, done, column, column + short.end(1))
    else:
        _pattern(first)
        episode = Episode(None, _name(first), column, column)
    if output is None:
        return episode
    if episode.observation is not None:
        raise syntax_error("the / before has given this episode's observation", _token(first))
    return Episode(_pattern(output), episode.action, _token(output).column, episode.action_column)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    probability = staticmethod(numbers.read_probability)

    def start(self, *rules: Rule) -> tuple[Rule, ...]:
        return rules

    def rule(
        self,
        anchor: Token | None,
        cause: Cause,
        effect: _Seen,
        probability: Fraction | None,
        *annotations: tuple[Token, float],
    ) -> Rule:
        stated = dict(annotations)
        if len(stated) < len(annotations):
            raise syntax_error("this rule states that already", annotations[-1][0])
        return Rule(
            cause if anchor is None else Cause(cause.episodes, True, cause.gaps),
            _effect(effect),
            Fraction(1) if probability is None else probability,
            line=_token(effect).line,
            effect_column=_token(effect).column,
            **{str(word): number for word, number in stated.items()},  # type: ignore[arg-type]
        )

    def cause(self, *written: _Written) -> Cause:
        episodes: list[Episode] = []
        gaps, output = set(), None
        for index, (first, action, next_output) in enumerate(written):
            if first != GAP or action is not None:
                episodes.append(_episode(first, action, output))
            elif output is not None or next_output is not None:
                cause = "an output cannot stand beside a gap; write `input, output *, ...`"
                raise syntax_error(cause, _token(first))
            elif 0 < index < len(written) - 1:
                gaps.add(len(episodes))
            else:
                raise syntax_error("a gap stands between two episodes", _token(first))
            output = next_output
        if output is not None:
            raise syntax_error("the last output is the effect; put it after ->", _token(output))
        return Cause(tuple(episodes), gaps=frozenset(gaps))

    def episode(self, first: _Seen, action: Token | None, output: _Seen | None) -> _Written:
        return first, action, output

    def sensors(self, *readings: Sequence[Token]) -> _Sensors:
        values: dict[str, str | None] = {}
        for sensor, value in readings:
            if (name := _name(sensor)) is None or name in values:
                raise syntax_error("expected a sensor not yet named here", sensor)
            values[name] = _name(value)
        stated = sorted((name, value) for name, value in values.items() if value is not None)
        return _Sensors(tuple(stated) or None, readings[0][0])

    def reading(self, sensor: Token, value: Token) -> Sequence[Token]:
        return sensor, value

    def annotation(self, word: Token, number: Token) -> tuple[Token, float]:
        return word, (numbers.read_weight if word == "weight" else numbers.read_number)(number)


_LANGUAGE = Language(
    "agent_rules.lark",
    _Builder(),
    {
        "EPISODE": "an episode",
        "ACTION": "an action",
        "OUTPUT": "an observation",
        "EFFECT": "an effect",
        "SENSOR": "a sensor",
        "VALUE": "a value",
        "NUMBER": "a number",
        "_ARROW": "'->'",
        "_END": "the end of the line",
        "LBRACE": "",
    },
)
_TELLING_RULES = 50
_RULE_LINE = re.compile(r"^[^\S\n]*[^\s#].*", re.MULTILINE)


def parse_lines(text: str, source: str | None = None) -> Rules:
    """Read rule text, checking only its syntax. `source` names it in errors."""
    if len(text) > MAX_RULE_BYTES:
        raise InputError(f"the rules are longer than the limit of {MAX_RULE_BYTES:,} bytes", source)
    try:
        lines = _LANGUAGE.parse(text, source)
    except InputError as error:
        raise _misplaced(text, source) or error from None
    return Rules(attrs.evolve(rule, source=source) for rule in lines)


def is_for_tables(text: str) -> bool:
    """Whether text is rules for tables: their grammar reads further into it than the agents'."""
    head = "\n".join(line[0] for line in islice(_RULE_LINE.finditer(text), _TELLING_RULES))
    reached = _reach(_LANGUAGE, head)
    return reached[0] < math.inf and _reach(TABLE_SYNTAX, head) > reached


def _reach(language: Language, text: str) -> tuple[float, int]:
    """The line and column of the first syntax error."""
    try:
        language.parse(text)
    except InputError as error:
        return error.line or 0, error.column or 0
    return math.inf, 0


def _misplaced(text: str, source: str | None) -> InputError | None:
    """The error for text that is no faulty rule file, but something else."""
    if source is None and text.endswith(".rules") and "\n" not in text and "->" not in text:
        return InputError(f"text is read as rules; for a file, give Path({text!r})")
    try:
        TABLE_SYNTAX.parse(text)
    except InputError:
        return None
    cause = "these are rules for tables, not for agents; `ruleweave fit --rules` uses them"
    return InputError(cause, source)


def read_rules(rules: RuleSource) -> Rules:
    """Read rule text or a `Path`, checking only the syntax."""
    if rules is None or isinstance(rules, Rules):
        return rules or Rules()
    source = None if isinstance(rules, str) else os.fspath(rules)
    text = rules if isinstance(rules, str) else read_text(locate(rules), MAX_RULE_BYTES)
    if (count := sum(map(bool, _ARROWS.findall(text)))) > MAX_RULES:
        raise InputError(f"there are {count:,} rules; the limit is {MAX_RULES:,}", source)
    return parse_lines(text, source)


def parse_rules(rules: RuleSource) -> Rules:
    """Read an agent's rules, and check that they agree with each other.

    Args:
        rules: Rule text, or the `Path` of a rule file.

    Returns:
        The rules, whose `str` is a rule file. A fault raises an `InputError` with its line.

    Example:
        >>> str(parse_rules("^ red *, ..., fork left -> G : 3/4 @ weight 8"))
        '^ red *, ..., fork left -> G : 75% @ weight 8\\n'
    """
    check_consistent(parsed := read_rules(rules))
    return parsed
