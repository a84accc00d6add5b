"""Putting observation functions in front of an environment.

A machine's observations are tabulated once, so that it still runs compiled. If a function keeps
state that cannot be done, and the machine is stepped from Python as a live system is.
"""

import bisect
import copy
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
    StatefulObserver,
    System,
)
from ruleweave.agents.live import LiveMachine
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
from ruleweave.errors import InputError, unknown
from ruleweave.options import Choice, choose

MAX_EMISSIONS = 2_000_000
_PROBES = 300  # cases on which a function is tried for hidden state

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
    if not isinstance(environment, Machine):
        return SensedSystem(environment, _attach(environment, functions, rng), rng, seen)
    if not (functions or len(seen) or environment.change):
        seen.listed = True
        seen.extend(environment.observations)
        return environment
    stages = [environment, environment.change[1]] if environment.change else [environment]
    table: _Table = []
    edges = [_one_signal_per_state(stage, table) for stage in stages]
    chain = _through(table, functions, len(environment.states), {}, rng)
    if not chain.table:
        return SensedSystem(LiveMachine(environment, rng), chain, rng, seen)
    rename = chain.renamer()
    names = {each: rename(each) for _, chances in chain.table for each in chances}
    seen.listed = True
    seen.extend(sorted(names.values()))
    rows = [[(p, seen.code(names[each])) for each, p in row.items()] for _, row in chain.table]
    sensed: dict[str, Any] = {"emissions": Rows.of(rows, EMISSION), "observations": tuple(seen)}
    if environment.change:
        sensed["change"] = environment.change[0], attrs.evolve(stages[1], edges=edges[1], **sensed)
    return attrs.evolve(environment, edges=edges[0], **sensed)


@attrs.frozen
class _Chain:
    """Functions that are attached in a row, and all that they can show, if that is known."""

    observers: list[Observer]
    table: _Table

    def renamer(self) -> Callable[[Readings], Readings]:
        """A lone sensor needs no name: rules say `1`, not `{odd=1}`."""
        sensors = {sensor for _, chances in self.table for each in chances for sensor, _ in each}
        if self.observers and len(sensors) == 1:
            return lambda readings: tuple((PLAIN, value) for _, value in readings)
        return lambda readings: readings


def _attach(system: System, functions: Sequence[ObservationPlugin], rng: Generator) -> _Chain:
    table: _Table = []
    states = None
    if isinstance(system, LiveMachine):
        states = len(system.machine.states)
        _one_signal_per_state(system.machine, table)
    elif system.observations is not None:
        table = [(None, {readings_of(each): 1.0}) for each in system.observations]
    return _through(table, functions, states, dict(system.ranges), rng)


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
) -> _Chain:
    observers = []
    for function in functions:
        values = Observations(each for _, chances in table for each in chances).values()
        attach = partial(function.attach, Sensors(states, values, ranges))
        keeps_state = bool(table) and _keeps_state(attach, rng, table)
        observers.append(attach(rng))
        table = [] if keeps_state else _tabulate(observers[-1], table)
    return _Chain(observers, table)


def _keeps_state(attach: Callable[[Generator], Observer], rng: Generator, table: _Table) -> bool:
    """Whether the function says so, or answers otherwise when it is asked in another order."""
    first = attach(copy.deepcopy(rng))
    if isinstance(first, StatefulObserver):
        return True
    second = attach(copy.deepcopy(rng))
    rows = table[:: 1 + len(table) // _PROBES]
    cases = [(state, {readings: 1.0}) for state, chances in rows for readings in list(chances)[:2]]
    cases *= 1 + 20 // len(cases)
    return _tabulate(first, cases) != _tabulate(second, cases[::-1])[::-1]


def _tabulate(observer: Observer, table: _Table) -> _Table:
    size, observed = 0, []
    for state, chances in table:
        observed.append((state, _observe(observer, chances, state)))
        if (size := size + len(observed[-1][1])) > MAX_EMISSIONS:
            raise InputError(f"the sensors give more cases than the limit of {MAX_EMISSIONS:,}")
    return observed


def _observe(observer: Observer, chances: _Chances, state: int | None) -> _Chances:
    after: _Chances = defaultdict(float)
    for readings, probability in chances.items():
        for share, changed in observer(dict(readings), state):
            if share > 0:
                after[tuple(sorted((k, str(v)) for k, v in changed.items()))] += probability * share
    return after


class SensedSystem:
    """A system as seen through the functions, speaking in the run loop's numbers."""

    def __init__(self, system: System, chain: _Chain, rng: Generator, seen: Observations) -> None:
        self.system, self._observers, self._seen, self._rng = system, chain.observers, seen, rng
        self._stateful: list[Any] = [
            each for each in chain.observers if isinstance(each, StatefulObserver)
        ]
        self._rename = chain.renamer()
        shown = [each for _, chances in chain.table for each in chances]
        if shown and isinstance(system, LiveMachine):
            outputs = [value for each in shown for sensor, value in each if sensor == PLAIN]
            if missing := system.endings.keys() - set(outputs):
                raise InputError(unknown("output", min(missing), outputs), system.name)
        seen.extend(map(self._rename, shown))
        seen.listed = bool(shown)

    def start(self) -> int:
        for observer in self._stateful:
            observer.start()
        return self._code(self.system.start(), {})

    def step(self, action: int) -> tuple[int, float]:
        outcome = self.system.step(self.system.actions[action])
        if not isinstance(outcome, Outcome) or outcome.ending not in (None, GOAL, FAILURE, CUT):
            raise InputError(f"step gave {outcome!r}, not a valid Outcome", self.system.name)
        if not math.isfinite(outcome.reward):
            raise InputError(f"step gave the reward {outcome.reward}", self.system.name)
        code = outcome.ending or self._code(outcome.observation, self.system.endings)
        return code, float(outcome.reward)

    def _code(self, observation: object, endings: Mapping[str, int]) -> int:
        """The number of the observation, or the ending that some function turns it into."""
        if not self._observers:
            return self._seen.code_of(observation)
        readings = readings_of(observation)
        state = self.system.state if isinstance(self.system, LiveMachine) else None
        for observer in self._observers:
            chances = _observe(observer, {readings: 1.0}, state)
            bounds = list(itertools.accumulate(chances.values()))
            readings = list(chances)[bisect.bisect(bounds, self._rng.random() * bounds[-1])]
            if endings and (output := dict(readings).get(PLAIN, "")) in endings:
                return endings[output]
        return self._seen.code(self._rename(readings))
