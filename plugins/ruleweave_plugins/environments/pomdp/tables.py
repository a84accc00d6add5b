"""The tables T, O and R, kept sparse. In each, a later entry replaces an earlier one."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError

MAX_ITEMS = 10_000_000
TOLERANCE = 0.0101  # of a row's sum: three times 0.33 passes

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_LOOSE_SIGN = re.compile(r"([+-])\s+")  # the format allows "- 1"
_NOT_NUMERIC = re.compile(r"[^0-9\s.eE+-]")


def read_numbers(text: str, count: int) -> Floats:
    """Exactly `count` finite numbers, separated by white space."""
    text = _LOOSE_SIGN.sub(r"\1", text)
    try:
        if _NOT_NUMERIC.search(text):
            raise ValueError
        numbers = np.fromstring(text, sep=" ") if text and not text.isspace() else np.zeros(0)
    except ValueError:
        words = (match[0] for match in re.finditer(r"\S+", text))
        word = next((each for each in words if math.isnan(as_number(each))), text.strip())
        raise InputError(f"expected a number, found {word[:40]!r}") from None
    if len(numbers) != count:
        raise InputError(
            f"expected {count} number{'' if count == 1 else 's'}, found {len(numbers)}"
        )
    if not np.isfinite(numbers).all():
        raise InputError("a number is too large")
    return numbers


def as_number(text: str) -> float:
    """The one number in the text, or else NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def scaled(chances: Floats, what: str) -> Floats:
    """Rounded probabilities, made to sum to 1."""
    total = float(chances.sum())
    if abs(total - 1) > TOLERANCE:
        raise InputError(f"the probabilities of {what} sum to {total:g}, not 1")
    if chances.min() < 0:
        raise InputError(f"a probability of {what} is negative")
    return chances / total


def check_size(items: int) -> None:
    """Refuse a model before it fills the memory."""
    if items > MAX_ITEMS:
        raise InputError(f"the model expands to more entries than the limit of {MAX_ITEMS:,}")


@attrs.frozen(eq=False)
class Row:
    """The non-zero part of a distribution."""

    columns: NDArray[np.int32]
    chances: Floats

    @classmethod
    def of(cls, dense: Floats) -> "Row":
        if dense.all():
            return cls(_all_columns(len(dense)), dense)
        columns = np.flatnonzero(dense).astype(np.int32)
        return cls(columns, dense[columns])


@lru_cache(maxsize=2)
def _all_columns(count: int) -> NDArray[np.int32]:
    return np.arange(count, dtype=np.int32)


class Distributions:
    """T or O: a row for each action and state. Cells set by one wildcard share their row."""

    def __init__(self, actions: int, states: int) -> None:
        self.rows = [Row.of(np.zeros(1))]
        self.index = np.zeros((actions, states), np.int64)
        self._written_at = np.full((actions, states), -1)
        self._singles: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
        self._work = 0

    def set_row(self, action: int | None, state: int | None, row: Row, at: int) -> None:
        """Replace whole rows; None is the wildcard. `at` is the entry's place in the text."""
        cells = tuple(slice(None) if each is None else each for each in (action, state))
        self._spend(len(row.columns) + self.index[cells].size // 10)
        self.index[cells], self._written_at[cells] = len(self.rows), at
        self.rows.append(row)
        for cell in self._cells(action, state) if self._singles else ():
            self._singles.pop(cell, None)

    def set_one(
        self, action: int | None, state: int | None, column: int, chance: float, at: int
    ) -> None:
        """Replace one probability of each row."""
        for cell in self._cells(action, state):
            self._singles[cell][column] = chance
            self._written_at[cell] = at

    def finish(self, describe: Callable[[int, int], str], line: Callable[[int], int]) -> None:
        """Leave just the rows in use, each summing to 1."""
        self._spend(sum(len(self.rows[self.index[cell]].columns) for cell in self._singles))
        while self._singles:
            cell, singles = self._singles.popitem()
            base = self.rows[self.index[cell]]
            merged = dict(zip(base.columns.tolist(), base.chances.tolist(), strict=True)) | singles
            columns = sorted(column for column, chance in merged.items() if chance)
            self.index[cell] = len(self.rows)
            self.rows.append(
                Row(np.array(columns, np.int32), np.array([*map(merged.get, columns)]))
            )
        used, cells, index = np.unique(self.index, return_index=True, return_inverse=True)
        self.rows, self.index = [self.rows[each] for each in used], index.reshape(self.index.shape)
        for number in np.argsort(cells).tolist():
            row, cell = self.rows[number], divmod(int(cells[number]), self.index.shape[1])
            try:
                row.chances[:] = scaled(row.chances, describe(*cell))
            except InputError as error:
                at = int(self._written_at[cell])
                raise InputError(error.cause, line=line(at) if at >= 0 else None) from None

    def _cells(self, action: int | None, state: int | None) -> list[tuple[int, int]]:
        if action is not None and state is not None:
            return [(action, state)]
        actions = range(self.index.shape[0]) if action is None else [action]
        states = range(self.index.shape[1]) if state is None else [state]
        self._spend(len(actions) * len(states))
        return [(each, other) for each in actions for other in states]

    def _spend(self, work: int) -> None:
        self._work += work
        check_size(self._work)


@attrs.frozen
class _Layer:
    """The entries of R that have their wildcards in the same places."""

    keys: "array[int]" = attrs.Factory(lambda: array("q"))
    orders: "array[int]" = attrs.Factory(lambda: array("q"))
    values: "array[float]" = attrs.Factory(lambda: array("d"))


class Rewards:
    """R over (action, state, next state, observation), looked up only where a step can go."""

    def __init__(self, shape: tuple[int, int, int, int]) -> None:
        self._shape = shape
        self._strides = [math.prod(shape[axis + 1 :]) for axis in range(4)]
        self._layers: dict[tuple[bool, ...], _Layer] = defaultdict(_Layer)
        self._entries = 0

    def set(self, place: Sequence[int | None], values: Sequence[float]) -> None:
        """`place` gives the first axes, with None for a wildcard; `values` runs over the rest."""
        named = (*(each is not None for each in place), *[True] * (4 - len(place)))
        key = sum((each or 0) * stride for each, stride in zip(place, self._strides, strict=False))
        layer = self._layers[named]
        self._entries += 1
        layer.keys.extend(range(key, key + len(values)))
        layer.orders.extend([self._entries] * len(values))
        layer.values.extend(values)

    def depends_on(self, axis: int) -> bool:
        """Whether any entry names a value on this axis."""
        return any(named[axis] for named in self._layers)

    def at(self, *place: Integers) -> Floats:
        """The reward at each place. Entries that name an axis not given are left out."""
        return self._latest(place)[0]

    def kinds(self, actions: Integers, states: Integers) -> Integers:
        """Numbers that are equal where an action pays alike in two states, wherever it leads."""
        values, orders = self._latest((actions, states))
        finer = {named: layer for named, layer in self._layers.items() if any(named[2:])}
        later = np.unique(np.concatenate([[], *(layer.orders for layer in finer.values())]))
        own = np.zeros(self._shape[1], bool)
        for layer in (layer for named, layer in finer.items() if named[1]):
            own[np.asarray(layer.keys) // self._strides[1] % self._shape[1]] = True
        traits = np.stack([values, np.searchsorted(later, orders), own[states] * (states + 1)], 1)
        return np.unique(traits, axis=0, return_inverse=True)[1].ravel()

    def _latest(self, place: Sequence[Integers]) -> tuple[Floats, Integers]:
        values, orders = np.zeros(len(place[0])), np.zeros(len(place[0]), np.int64)
        for named, layer in self._layers.items():
            if any(named[len(place) :]):
                continue
            wanted = np.zeros(len(values), np.int64)
            for axis in np.flatnonzero(named).tolist():
                wanted += place[axis] * np.int64(self._strides[axis])
            keys = np.asarray(layer.keys)
            by_key = np.argsort(keys, kind="stable")
            found = by_key[np.searchsorted(keys[by_key], wanted, "right") - 1]
            order = np.asarray(layer.orders)[found]
            wins = (keys[found] == wanted) & (order > orders)
            values[wins], orders[wins] = np.asarray(layer.values)[found[wins]], order[wins]
        return values, orders
