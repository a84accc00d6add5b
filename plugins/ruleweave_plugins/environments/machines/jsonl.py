"""Files of machines: each line is {"name": ..., "goal": state, "next": [[state, ...], ...]}."""

import json
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.machine import Machine
from ruleweave.errors import InputError
from ruleweave.files import read_text
from ruleweave_plugins.environments.machines.table import (
    MAX_ACTIONS,
    MAX_CELLS,
    Table,
    Variants,
    dead_ends,
)


@attrs.frozen
class MachineFile(Variants):
    """Machines read from a file.

    path: the .jsonl file.
    only: take just the machines whose names begin with this text.
    """

    path: Path
    only: str = ""

    example: ClassVar = {"path": "knowledge:machine.jsonl"}

    def open(self, rng: Generator) -> list[Machine]:
        machines = []
        for number, line in enumerate(read_text(self.path).split("\n"), 1):
            if not line.strip():
                continue
            try:
                name, table, goal = _read(line, f"{self.path.stem}-{number}")
            except InputError as error:
                raise InputError(error.cause, self.path, number, error.column) from None
            if name.startswith(self.only):
                machines.append(self.machine(name, table, goal, rng))
        if not machines:
            whose = f" whose name begins with {self.only!r}" if self.only else ""
            raise InputError(f"there is no machine{whose}", self.path)
        return machines


def _read(line: str, default_name: str) -> tuple[str, Table, int]:
    try:
        record = json.loads(line, parse_float=_number)
    except (ValueError, RecursionError) as error:
        cause = f"this is not one JSON object ({getattr(error, 'msg', 'too large')})"
        raise InputError(cause, column=getattr(error, "colno", None)) from None
    if not isinstance(record, dict) or not {"goal", "next"} <= record.keys():
        raise InputError('expected an object with "goal" and "next"')
    table, goal = _table(record["next"]), record["goal"]
    if type(goal) is not int or not 0 <= goal < len(table):
        raise InputError(f'"goal" is a state from 0 to {len(table) - 1}, not {goal!r}')
    if dead := dead_ends(table, goal):
        raise InputError(f"the goal cannot be reached from state {dead[0]}")
    return default_name if record.get("name") in (None, "") else str(record["name"]), table, goal


def _number(text: str) -> float:
    """A table that went through an array of floats has 1.0 for 1."""
    return int(number) if (number := float(text)).is_integer() else number


def _table(rows: Any) -> Table:
    if not isinstance(rows, list) or len(rows) < 2 or not all(type(row) is list for row in rows):
        raise InputError('"next" holds a list for each of at least 2 states')
    if not 1 <= len(rows[0]) <= MAX_ACTIONS or len(rows) * len(rows[0]) > MAX_CELLS:
        raise InputError(f"the limits are 1 to {MAX_ACTIONS} actions and {MAX_CELLS:,} transitions")
    for state, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"state {state} has {len(row)} actions, but state 0 has {len(rows[0])}"
            )
        for target in row:
            if type(target) is not int or not 0 <= target < len(rows):
                cause = f"state {state} leads to {target!r}; states go from 0 to {len(rows) - 1}"
                raise InputError(cause)
    return np.array(rows, np.int64)
