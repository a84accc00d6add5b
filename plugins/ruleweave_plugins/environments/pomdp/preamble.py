"""What a .pomdp file declares before its entries: names, the discount and the start."""

import re
from typing import Any

import attrs
import numpy as np
from lark import Token, Transformer, v_args

from ruleweave.errors import InputError, unknown
from ruleweave.parsing import Language, syntax_error
from ruleweave_plugins.environments.pomdp.tables import Floats, read_numbers, scaled

MAX_NAMES = 100_000
MAX_CELLS = 500_000

_COUNT = re.compile(r"[0-9]{1,18}")
_Declaration = tuple[Token, tuple[Token, ...]]


@attrs.frozen
class Names:
    """The states, the actions or the observations. Entries give them by name or by number."""

    kind: str
    names: tuple[str, ...]
    numbers: dict[str, int] = attrs.field(init=False)

    @numbers.default
    def _number(self) -> dict[str, int]:
        by_position = {str(number): number for number in range(len(self.names))}
        return by_position | {name: number for number, name in enumerate(self.names)}

    def find(self, word: str) -> int | None:
        """The number of a name; None for `*`."""
        number = self.numbers.get(word)
        if number is None and word.isdecimal():
            number = self.numbers.get(word.lstrip("0") or "0")
        if number is None and word != "*":
            raise InputError(unknown(self.kind, word[:100], self.names))
        return number

    def __len__(self) -> int:
        return len(self.names)


@attrs.frozen(eq=False)
class Preamble:
    """Without `observations` the file is an MDP, which shows its state."""

    states: Names
    actions: Names
    observations: Names | None
    discount: float | None
    is_cost: bool
    start: Floats


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def start(self, *declarations: _Declaration) -> Preamble:
        found: dict[str, _Declaration] = {}
        for key, words in declarations:
            name = key.lower().rstrip(":").split()[0]
            if name in found or not words:
                raise syntax_error(f"{name} is stated twice" if words else f"{name} is empty", key)
            found[name] = key, words
        for name in ("states", "actions"):
            if name not in found:
                raise InputError(f"the line `{name}:` is missing; it goes before T:, O: and R:")
        states, actions = _names("state", found), _names("action", found)
        if len(states) * len(actions) > MAX_CELLS:
            raise InputError(f"states times actions is past the limit of {MAX_CELLS:,}")
        return Preamble(
            states,
            actions,
            _names("observation", found) if "observations" in found else None,
            _discount(*found["discount"]) if "discount" in found else None,
            "values" in found and _is_cost(*found["values"]),
            _start(found.get("start"), states),
        )

    def declaration(self, key: Token, *words: Token) -> _Declaration:
        return key, words


_LANGUAGE = Language(
    "pomdp.lark",
    _Builder(),
    {"KEY": "one of discount:, values:, states:, actions:, observations:, start:, T:, O: and R:"},
)


def parse_preamble(text: str, source: object) -> Preamble:
    """Read the text before the first entry, from which comments are gone."""
    preamble: Preamble = _LANGUAGE.parse(text, source)
    return preamble


def _names(kind: str, found: dict[str, _Declaration]) -> Names:
    key, words = found[f"{kind}s"]
    is_count = len(words) == 1 and _COUNT.fullmatch(words[0])
    count = int(words[0]) if is_count else len(words)
    if not 1 <= count <= MAX_NAMES:
        raise syntax_error(f"the limit is 1 to {MAX_NAMES:,} {kind}s", key)
    names = tuple(map(str, range(count) if is_count else words))
    if len(set(names)) < count or "*" in names:
        raise syntax_error(f"each {kind} needs a name of its own, other than *", key)
    return Names(kind, names)


def _discount(key: Token, words: tuple[Token, ...]) -> float:
    try:
        discount = float(" ".join(words))
    except ValueError:
        discount = -1
    if not 0 <= discount <= 1:
        raise syntax_error("the discount is one number from 0 to 1", key)
    return discount


def _is_cost(key: Token, words: tuple[Token, ...]) -> bool:
    word = " ".join(words).lower()
    if word not in ("reward", "rewards", "cost", "costs"):
        raise syntax_error(unknown("kind of values", word[:100], ["reward", "cost"]), key)
    return word.startswith("cost")


def _start(declaration: _Declaration | None, states: Names) -> Floats:
    if declaration is None or declaration[1] == ("uniform",):
        return np.full(len(states), 1 / len(states))
    key, words = declaration
    is_list = "clude" in key.lower() or words[0][0] not in "0123456789.+-"
    try:
        if is_list or (len(words) == 1 < len(states)):
            listed = np.zeros(len(states), bool)
            for number in map(states.find, words):
                listed[slice(None) if number is None else number] = True
            listed = ~listed if "exclude" in key.lower() else listed
            chances = listed / max(listed.sum(), 1)
        else:
            chances = read_numbers(" ".join(words), len(states))
        return scaled(chances, "the start")
    except InputError as error:
        raise syntax_error(error.cause, key) from None
