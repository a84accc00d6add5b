"""Putting observation functions in front of an environment."""

import bisect
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.contracts import (
    Environment,
    ObservationPlugin,
    Observer,
    Outcome,
    Sensors,
    System,
)
from ruleweave.agents.machine import EMISSION, Machine, Rows
from ruleweave.agents.observations import (
    CUT,
    FAILURE,
    GOAL,
    PLAIN,
    Observations,
    Readings,
    readings_of,
)
from ruleweave.errors import InputError
from ruleweave.options import Choice, choose

MAX_EMISSIONS = 2_000_000

_Chances = dict[Readings, float]
_Table = list[tuple[int | None, _Chances]]  # for each signal: its state, and what it may show


def seed_sequence(seed: int, name: str) -> np.random.SeedSequence:
    """The source of a run's randomness, given the environment's name."""
    return np.random.SeedSequence([seed, zlib.crc32(ascii(name).encode())])


def generators(seed: int, name: str) -> list[Generator]:
    """A run's generators for its world, sensors and agent."""
    return [np.random.default_rng(each) for each in seed_sequence(seed, name).spawn(3)]


def sense(
    environment: Environment, observe: Sequence[Choice] | None, rng: Generator, seen: Observations
) -> "Machine | SensedSystem":
    """The environment as an agent sees it. `observe=None` takes its own observation functions."""
    if observe is None:
        observe = [choose("observation", each) for each in environment.observe]
    functions = [each.plugin for each in observe]
    if isinstance(environment, Machine):
        return _sensed_machine(environment, functions, rng, seen)
    return SensedSystem(environment, functions, rng, seen)


def _sensed_machine(
    machine: Machine, functions: Sequence[ObservationPlugin], rng: Generator, seen: Observations
) -> Machine:
    """The machine as seen through the functions, which are tabulated. `seen` numbers the result."""
    seen.listed = True
    if not (functions or len(seen) or machine.change):
        seen.extend(machine.observations)
        return machine
    stages = [machine, machine.change[1]] if machine.change else [machine]
    table: _Table = []
    edges = [_one_signal_per_state(stage, table) for stage in stages]
    table, _ = _through(table, functions, len(machine.states), {}, rng)
    rename = _renamer(table if functions else [])
    names = {each: rename(each) for _, chances in table for each in chances}
    seen.extend(sorted(names.values()))
    rows = [[(p, seen.code(names[each])) for each, p in chances.items()] for _, chances in table]
    sensed: dict[str, Any] = {"emissions": Rows.of(rows, EMISSION), "observations": tuple(seen)}
    if machine.change:
        sensed["change"] = machine.change[0], attrs.evolve(stages[1], edges=edges[1], **sensed)
    return attrs.evolve(machine, edges=edges[0], **sensed)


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


def _renamer(table: _Table) -> Callable[[Readings], Readings]:
    """A lone sensor needs no name: rules say `1`, not `{odd=1}`."""
    if len({sensor for _, chances in table for each in chances for sensor, _ in each}) == 1:
        return lambda readings: tuple((PLAIN, value) for _, value in readings)
    return lambda readings: readings


class SensedSystem:
    """A system as seen through the functions, speaking in the run loop's numbers."""

    def __init__(
        self,
        system: System,
        functions: Sequence[ObservationPlugin],
        rng: Generator,
        seen: Observations,
    ) -> None:
        listed = () if system.observations is None else system.observations
        table: _Table = [(None, {readings_of(each): 1.0}) for each in listed]
        table, self._observers = _through(table, functions, None, dict(system.ranges), rng)
        self._rename = _renamer(table if functions else [])
        seen.extend(self._rename(each) for _, chances in table for each in chances)
        seen.listed = bool(table)
        self._system, self._seen, self._rng = system, seen, rng

    def start(self) -> int:
        return self._code(self._system.start())

    def step(self, action: int) -> tuple[int, float]:
        outcome = self._system.step(self._system.actions[action])
        if not isinstance(outcome, Outcome) or outcome.ending not in (None, GOAL, FAILURE, CUT):
            raise InputError(f"step gave {outcome!r}, not a valid Outcome", self._system.name)
        if not math.isfinite(outcome.reward):
            raise InputError(f"step gave the reward {outcome.reward}", self._system.name)
        return outcome.ending or self._code(outcome.observation), float(outcome.reward)

    def _code(self, observation: object) -> int:
        if not self._observers:
            return self._seen.code_of(observation)
        readings = readings_of(observation)
        for observer in self._observers:
            chances = _observe(observer, {readings: 1.0}, None)
            bounds = list(itertools.accumulate(chances.values()))
            readings = list(chances)[bisect.bisect(bounds, self._rng.random() * bounds[-1])]
        return self._seen.code(self._rename(readings))
