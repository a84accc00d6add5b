"""A DOT model with a goal, as a Machine."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.contracts import Environment
from ruleweave.agents.live import LiveMachine
from ruleweave.agents.machine import EDGE, Machine, Rows
from ruleweave.agents.observations import FAILURE, GOAL, readings_of
from ruleweave.errors import InputError, unknown
from ruleweave.files import read_text
from ruleweave.rules.rule import ENDINGS
from ruleweave_plugins.environments.dot.drawn import drawn_machine, is_drawn
from ruleweave_plugins.environments.dot.kinds import Kind
from ruleweave_plugins.environments.dot.model import MAX_DOT_BYTES, Model, Transition, parse_model
from ruleweave_toolkit.drawing import ENDINGS_NOTE
from ruleweave_toolkit.goals import check_goals, unused

MAX_CELLS = 1_000_000


@attrs.frozen
class DotFile:
    """A Mealy, Moore or MDP model. A goal or a failure returns it to its start.

    path: the .dot file.
    goal_output: the outputs that are goals.
    goal_state: the states that are goals when entered, by node or by label.
    failure_output: the outputs that end a trip in failure.
    reset: whether agents get an action that returns to the start, at the cost of a step.
    kind: how to read the labels, if not as the graph suggests.
    start: the start state, if not as the graph suggests.
    """

    path: Path
    goal_output: tuple[str, ...] = ()
    goal_state: tuple[str, ...] = ()
    reset: bool = True
    failure_output: tuple[str, ...] = ()
    kind: Kind | None = None
    start: str | None = None

    example: ClassVar = {"path": "knowledge:upload.dot", "goal_output": "stored"}

    def open(self, rng: Generator) -> list[Environment]:
        text = read_text(self.path, MAX_DOT_BYTES)
        endings = {output.strip(): FAILURE for output in self.failure_output}
        endings |= {output.strip(): GOAL for output in self.goal_output}
        if is_drawn(text):
            if self.kind or self.start:
                raise InputError("an agent's drawing says its own kind and start", self.path)
            drawn = drawn_machine(text, self.path, endings, self.goal_state)
            return [
                attrs.evolve(drawn, reset=unused("reset", drawn.actions) if self.reset else None)
            ]
        model = parse_model(text, self.path, self.kind, self.start)
        if len(model.states) * len(model.inputs) > MAX_CELLS:
            raise InputError(f"states times inputs is past the limit of {MAX_CELLS:,}", self.path)
        if ENDINGS_NOTE in text:
            endings = {word: ENDINGS[word] for word in ENDINGS.keys() & model.outputs} | endings
        # An output with a star that the model lacks is one that `mask` is to make.
        masked = {k: v for k, v in endings.items() if "*" in k and k not in model.outputs}
        endings = {output: endings[output] for output in endings if output not in masked}
        if endings:
            self._check_outputs(model, endings)
        machine = _machine(self.path.stem, model, endings, self._goal_nodes(model), self.reset)
        return [LiveMachine(machine, rng, masked) if masked else machine]

    def _check_outputs(self, model: Model, endings: dict[str, int]) -> None:
        shown = sorted({way.output for way in model.reachable() if way.output is not None})
        goals = [output for output in endings if endings[output] == GOAL]
        check_goals("output", goals, model.outputs, shown, self.path)
        if missing := endings.keys() - model.outputs:
            raise InputError(unknown("failure output", min(missing), shown), self.path)

    def _goal_nodes(self, model: Model) -> set[str]:
        if not self.goal_state:
            return set()
        named: dict[str, list[str]] = {}
        for node, name in model.states.items():
            named.setdefault(name, []).append(node)
        named |= {node: [node] for node in model.states}
        entered = {way.target for way in model.reachable()}
        reachable = sorted(name for name, nodes in named.items() if entered.intersection(nodes))
        check_goals("state", self.goal_state, named, reachable, self.path)
        return {node for name in self.goal_state for node in named[name]}


def _machine(
    name: str, model: Model, endings: Mapping[Any, int], goal_nodes: set[str], reset: bool
) -> Machine:
    """Its rows of edges are the start, each cell of the model, and each state's missing inputs."""
    states = {node: number for number, node in enumerate(model.states)}
    inputs = {name: number for number, name in enumerate(model.inputs)}
    row = np.full((len(states), len(inputs)), -1, np.int32)
    cells = [states[node] * len(inputs) + inputs[name] for node, name in model.transitions]
    row.flat[cells] = np.arange(1, len(cells) + 1)
    partial = np.flatnonzero((row < 0).any(1))
    missing = len(cells) + np.cumsum((row < 0).any(1), dtype=np.int32)
    row = np.where(row < 0, missing[:, None], row)
    nodes, undefined = list(states), unused("undefined", {*model.outputs, *model.starts.values()})
    rows = [
        [Transition(node, output, 1 / len(model.starts)) for node, output in model.starts.items()],
        *model.transitions.values(),
        *([Transition(nodes[state], undefined, 1.0)] for state in partial.tolist()),
    ]
    ways = [way for each in rows for way in each]
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    edges = np.zeros(len(ways), EDGE)
    edges["probability"] = [way.probability for way in ways]
    edges["target"] = [states[way.target] for way in ways]
    ending = np.array(
        [GOAL if way.target in goal_nodes else endings.get(way.output, 0) for way in ways]
    )
    ending[: offsets[1]] = ending[offsets[len(cells) + 1] :] = 0  # only an input can end a trip
    ends = ending < 0
    edges["target"][ends] = ending[ends]
    shown = [way.output for way in itertools.compress(ways, (~ends).tolist())]
    outputs = sorted(set(shown), key=readings_of)
    edges["signal"][~ends] = list(map({each: n for n, each in enumerate(outputs)}.get, shown))
    return Machine(
        name=name,
        states=tuple(states),
        actions=tuple(inputs),
        observations=tuple(map(readings_of, outputs)),
        row=row,
        reward=np.zeros(row.shape),
        start=0,
        edges=Rows(offsets, edges),
        emissions=Rows.certain(len(outputs)),
        reset=unused("reset", inputs) if reset else None,
    )
