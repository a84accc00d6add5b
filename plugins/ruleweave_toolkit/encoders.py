"""What lets any encoder follow another, and be stored whichever predictor reads it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.tables.conditions import Cause, Condition, Operator, matches, tested_columns
from ruleweave.tables.contracts import Describing, Encoder, EncoderPlugin, Readable, State
from ruleweave.tables.table import Numbers, Table

_CAUSES = "$causes"


def as_table(data: Table | Bits) -> Table:
    """A table as it is, or bits as columns of 0 and 1 that are blank where they were undefined."""
    if isinstance(data, Table):
        return data
    if len(data.grid.axes) != 1:
        raise InputError("this encoder reads rows, not grids")
    seen: Counter[str] = Counter()
    columns: list[Numbers] = []
    for variable, states in zip(data.variables, data.states(), strict=True):
        seen[variable.name] += 1
        name = variable.name if seen[variable.name] == 1 else f"{variable.name} #{len(columns)}"
        columns.append(Numbers(name, np.where(states < 0, np.nan, states)))
    return Table(tuple(columns), len(data))


def bit_names(encoder: Encoder, variables: Sequence[Variable]) -> list[str]:
    """An encoder's bits in words."""
    if isinstance(encoder, Describing):
        return [encoder.describe(index) for index in range(len(variables))]
    return [variable.name for variable in variables]


@attrs.frozen
class StoredCauses:
    """Stands in for a `Readable` encoder that has no `state`.

    In a `covered` column, every training cell met one of the causes. A cell that meets none of
    its column's causes leaves their bits undefined if it is blank or the column is covered.
    """

    causes: tuple[Cause, ...]
    variables: tuple[Variable, ...]
    covered: tuple[str, ...]

    def transform(self, data: Table | Bits) -> Bits:
        """Which causes hold."""
        table = as_table(data)
        return Bits.from_arrays(self.variables, self._states(table), shape=(table.rows,))

    def _states(self, table: Table) -> Iterator[NDArray[np.int8]]:
        undefined = {
            name: ~met if name in self.covered else ~met & table[name].missing()
            for name, met in _met_by_column(self.causes, table).items()
        }
        for cause in self.causes:
            states = matches(cause, table).astype(np.int8)
            if len(tested_columns(cause)) == 1:
                states[undefined[cause[0].column]] = MISSING
            yield states

    def state(self) -> State:
        """What `load_encoder` needs."""
        return {
            _CAUSES: [[attrs.astuple(each) for each in cause] for cause in self.causes],
            "variables": [[v.name, v.source, v.exclusive, v.prior] for v in self.variables],
            "covered": self.covered,
        }


def storable(encoder: Encoder, data: Table | Bits) -> Encoder:
    """The encoder that was fitted on `data`, or its causes if it keeps no state of its own."""
    if hasattr(encoder, "state") or not isinstance(encoder, Readable):
        return encoder
    met = _met_by_column(encoder.causes, as_table(data))
    covered = tuple(name for name, rows in met.items() if rows.all())
    return StoredCauses(tuple(encoder.causes), encoder.transform(data).variables, covered)


def load_encoder(plugin: EncoderPlugin, state: State) -> Encoder:
    """Rebuild what `storable` gave."""
    return load_causes(state) if _CAUSES in state else plugin.load(state)


def load_causes(state: State) -> StoredCauses:
    """The inverse of `StoredCauses.state`."""
    causes = tuple(tuple(_condition(*each) for each in cause) for cause in state[_CAUSES])
    variables = tuple(
        Variable(str(name), str(source), bool(exclusive), prior=float(prior))
        for name, source, exclusive, prior in state["variables"]
    )
    return StoredCauses(causes, variables, tuple(map(str, state["covered"])))


def _condition(column: str, operator: Operator, value: Any, dated: bool) -> Condition:
    if operator not in get_args(Operator):
        raise ValueError(f"unknown operator {operator!r}")
    value = tuple(value) if isinstance(value, list) else value
    return Condition(str(column), operator, value, bool(dated))


def _met_by_column(causes: Sequence[Cause], table: Table) -> dict[str, NDArray[np.bool_]]:
    """For each column, the rows that meet one of the causes that test it alone."""
    met: dict[str, NDArray[np.bool_]] = {}
    for cause in causes:
        if len(tested_columns(cause)) == 1:
            met[cause[0].column] = met.get(cause[0].column, False) | matches(cause, table)
    return met
