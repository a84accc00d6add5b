"""Reading a .pomdp file: https://pomdp.org/code/pomdp-file-spec.html."""

import itertools
import math
import mmap
import re
from pathlib import Path

import numpy as np

from ruleweave.errors import InputError
from ruleweave.files import read_bytes
from ruleweave_plugins.environments.pomdp.preamble import Names, Preamble, parse_preamble
from ruleweave_plugins.environments.pomdp.tables import (
    Distributions,
    Floats,
    Rewards,
    Row,
    as_number,
    read_numbers,
)

MAX_POMDP_BYTES = 128_000_000
MAX_PREAMBLE_BYTES = 5_000_000

_COMMENT = re.compile(r"#[^\n]*")
_FIELD = r"\s*+:\s*+([^\s:]++)"
_HEAD = re.compile(rf"([TOR])(?<!\S.){_FIELD}(?:{_FIELD}(?:{_FIELD}(?:{_FIELD})?)?)?")
_STRAY = re.compile(r"\b[A-Za-z]++[ \t]*+:")


class Pomdp:
    """A file's declarations and its three tables."""

    def __init__(self, preamble: Preamble) -> None:
        self.preamble = preamble
        self.states, self.actions = states, actions = preamble.states, preamble.actions
        self.observations = seen = preamble.observations or Names("observation", states.names)
        self.transitions = Distributions(len(actions), len(states))
        self.emissions = Distributions(len(actions), len(states))
        self.rewards = Rewards((len(actions), len(states), len(states), len(seen)))
        self._axes = {"T": (actions, states, states), "R": (actions, states, states, seen)}
        self._axes["O"] = actions, states, seen
        if preamble.observations is None:
            self._axes["R"] = actions, states, states
            self.add("O", ["*"], "identity", -1)

    def add(self, table: str, fields: list[str], text: str, at: int) -> None:
        """Take in one entry: the names after its letter, and the text after those."""
        axes = self._axes[table]
        if len(fields) > len(axes):
            raise InputError(f"{table}: takes at most {len(axes)} names")
        place = [names.find(field) for names, field in zip(axes, fields, strict=False)]
        rest = [len(names) for names in axes[len(fields) :]]
        if table == "R":
            self._add_rewards(place, rest, text)
            return
        rows = self.transitions if table == "T" else self.emissions
        if rest:
            self._add_rows(rows, place, rest, text.strip(), at)
        elif place[2] is None:
            rows.set_row(place[0], place[1], Row.of(np.full(len(axes[2]), _number(text))), at)
        else:
            rows.set_one(place[0], place[1], place[2], _number(text), at)

    def _add_rewards(self, place: list[int | None], rest: list[int], text: str) -> None:
        values = read_numbers(text, math.prod(rest)).tolist() if rest else [_number(text)]
        if self.preamble.observations is not None:
            self.rewards.set(place, values)
            return
        for value, more in zip(values, itertools.product(*map(range, rest)), strict=True):
            self.rewards.set([*place, *more, None], [value])

    def _add_rows(
        self, rows: Distributions, place: list[int | None], rest: list[int], text: str, at: int
    ) -> None:
        action, state = [*place, None][:2]
        if text == "uniform":
            rows.set_row(action, state, Row.of(np.full(rest[-1], 1 / rest[-1])), at)
        elif text == "reset" and rows is self.transitions:
            rows.set_row(action, state, Row.of(self.preamble.start), at)
        elif text == "identity" and rest == [len(self.states)] * 2:
            for state in range(len(self.states)):
                rows.set_row(action, state, Row(np.array([state], np.int32), np.ones(1)), at)
        elif len(rest) == 1:
            rows.set_row(action, state, Row.of(read_numbers(text, rest[0])), at)
        else:
            for state, dense in enumerate(_matrix(text, rest)):
                rows.set_row(action, state, Row.of(dense), at)


def _matrix(text: str, shape: list[int]) -> Floats:
    """A large one gets its own pages, which unlike the heap's go back to the system when freed."""
    numbers = read_numbers(text, math.prod(shape))
    if numbers.nbytes < 2**20:
        return numbers.reshape(shape)
    matrix = np.frombuffer(mmap.mmap(-1, numbers.nbytes))
    matrix[:] = numbers
    return matrix.reshape(shape)


def _number(text: str) -> float:
    number = as_number(text)
    return number if math.isfinite(number) else float(read_numbers(text, 1)[0])


def read_pomdp(path: Path) -> Pomdp:
    """The problem in a file, with every row of T and O scaled to sum to 1."""
    text = read_bytes(path, MAX_POMDP_BYTES).decode("utf-8-sig", "replace")
    text = _COMMENT.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))

    def line(at: int) -> int:
        return text.count("\n", 0, at) + 1

    if (at := text.find("\N{REPLACEMENT CHARACTER}")) >= 0:  # a comment may hold any bytes
        raise InputError("this is not UTF-8 text; save the file as UTF-8", path, line(at))
    first = _HEAD.search(text)
    end = first.start() if first else len(text)
    if end > MAX_PREAMBLE_BYTES:
        raise InputError(f"the preamble is past the limit of {MAX_PREAMBLE_BYTES:,} bytes", path)
    pomdp = Pomdp(parse_preamble(text[:end], path))
    for head, following in itertools.pairwise(itertools.chain(_HEAD.finditer(text), [None])):
        assert head is not None
        table, *fields = filter(None, head.groups())
        values = text[head.end() : following.start() if following else None]
        try:
            pomdp.add(table, fields, values, head.start())
        except InputError as error:
            if stray := _STRAY.search(values):
                cause = f"expected T:, O: or R:, found {stray[0][:40]!r}; declarations come first"
                raise InputError(cause, path, line(head.end() + stray.start())) from None
            raise InputError(error.cause, path, line(head.start())) from None
    actions, states = pomdp.actions.names, pomdp.states.names
    try:
        pomdp.transitions.finish(lambda a, s: f"T for action {actions[a]}, state {states[s]}", line)
        pomdp.emissions.finish(lambda a, s: f"O for action {actions[a]}, state {states[s]}", line)
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None
    return pomdp
