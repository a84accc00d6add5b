"""Putting observation functions in front of an environment."""

from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.contracts import ObservationPlugin, Observer, Sensors, System
from ruleweave.agents.machine import EMISSION, Machine, Rows
from ruleweave.agents.observations import PLAIN, Observations, Readings, readings_of
from ruleweave.errors import InputError

MAX_EMISSIONS = 2_000_000

_Chances = dict[Readings, float]
_Table = list[tuple[int | None, _Chances]]  # for each signal: its state, and what it may show


def sensed_machine(
    machine: Machine, functions: Sequence[ObservationPlugin], rng: Generator
) -> Machine:
    """The machine as seen through the functions, which are tabulated."""
    if not functions:
        return machine
    stages = [machine, machine.change[1]] if machine.change else [machine]
    table: _Table = []
    edges = [_one_signal_per_state(stage, table) for stage in stages]
    table, _ = _through(table, functions, len(machine.states), {}, rng)
    rename = _renamer(table)
    seen = Observations(sorted({rename(each) for _, chances in table for each in chances}))
    rows = [[(p, seen.code(rename(each))) for each, p in chances.items()] for _, chances in table]
    emissions = Rows.of(rows, EMISSION)
    change = None
    for stage, stage_edges in zip(stages[::-1], edges[::-1], strict=True):
        sensed = attrs.evolve(
            stage, edges=stage_edges, emissions=emissions, observations=tuple(seen), change=change
        )
        change = (machine.change[0], sensed) if machine.change else None
    return sensed


def _one_signal_per_state(machine: Machine, table: _Table) -> Rows:
    """Edges whose signals each lead to one state, so that a sensor can depend on it."""
    edges, states = machine.edges.items.copy(), len(machine.states)
    onward = edges["target"] >= 0
    keys = edges["signal"][onward].astype(np.int64) * states + edges["target"][onward]
    pairs, signals = np.unique(keys, return_inverse=True)
    edges["signal"] = 0
    edges["signal"][onward] = signals + len(table)
    shown: dict[int, _Chances] = {}
    for signal, state in (divmod(pair, states) for pair in pairs.tolist()):
        if signal not in shown:
            emissions = machine.emissions[signal].tolist()
            shown[signal] = {machine.observations[code]: p for p, code in emissions}
        table.append((state, shown[signal]))
    return Rows(machine.edges.offsets, edges)


def _through(
    table: _Table,
    functions: Sequence[ObservationPlugin],
    states: int | None,
    ranges: dict[str, tuple[float, float]],
    rng: Generator,
) -> tuple[_Table, list[Observer]]:
    observers = []
    for function in functions:
        values = Observations(each for _, chances in table for each in chances).values()
        observers.append(function.attach(Sensors(states, values, ranges), rng))
        size, observed = 0, []
        for state, chances in table:
            observed.append((state, _observe(observers[-1], chances, state)))
            if (size := size + len(observed[-1][1])) > MAX_EMISSIONS:
                raise InputError(f"the sensors give more cases than the limit of {MAX_EMISSIONS:,}")
        table = observed
    return table, observers


def _observe(observer: Observer, chances: _Chances, state: int | None) -> _Chances:
    after: _Chances = defaultdict(float)
    for readings, probability in chances.items():
        for share, changed in observer(dict(readings), state):
            if share > 0:
                after[tuple(sorted((k, str(v)) for k, v in changed.items()))] += probability * share
    return after


@attrs.frozen
class _Renamer:
    """A lone sensor needs no name: rules say `1`, not `{odd=1}`."""

    is_lone: bool

    def __call__(self, readings: Readings) -> Readings:
        return ((PLAIN, readings[0][1]),) if self.is_lone and readings else readings


def _renamer(table: _Table) -> _Renamer:
    sensors = {sensor for _, chances in table for each in chances for sensor, _ in each}
    return _Renamer(len(sensors) == 1)


class SensedSystem:
    """Numbers a system's observations, as seen through the functions."""

    def __init__(
        self, system: System, functions: Sequence[ObservationPlugin], rng: Generator
    ) -> None:
        listed = () if system.observations is None else system.observations
        table: _Table = [(None, {readings_of(each): 1.0}) for each in listed]
        table, self._observers = _through(table, functions, None, dict(system.ranges), rng)
        self._rename = _renamer(table if functions else [])
        known = (self._rename(each) for _, chances in table for each in chances)
        self.observations = Observations(known, listed=bool(table))
        self._rng = rng

    def code(self, observation: object) -> int:
        """The number of what the agent perceives."""
        if not self._observers:
            return self.observations.code_of(observation)
        readings = readings_of(observation)
        for observer in self._observers:
            left = self._rng.random()
            for readings, probability in _observe(observer, {readings: 1.0}, None).items():  # noqa: B007, B020
                if (left := left - probability) < 0:
                    break
        return self.observations.code(self._rename(readings))
