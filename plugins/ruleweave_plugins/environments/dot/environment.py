"""A DOT model with a goal, as a Machine."""

import itertools
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.machine import EDGE, Machine, Rows
from ruleweave.agents.observations import GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave_plugins.environments.dot.model import Model, Transition, read_model
from ruleweave_toolkit.goals import check_goals, unused

MAX_CELLS = 1_000_000


@attrs.frozen
class DotFile:
    """A Mealy, Moore or MDP model. A goal returns it to its start.

    path: the .dot file.
    goal_output: the outputs that are goals.
    goal_state: the states that are goals when entered, by node or by label.
    reset: whether agents get an action that returns to the start, at the cost of a step.
    """

    path: Path
    goal_output: tuple[str, ...] = ()
    goal_state: tuple[str, ...] = ()
    reset: bool = True

    example: ClassVar = {"path": "knowledge:upload.dot", "goal_output": "stored"}

    def open(self, rng: Generator) -> list[Machine]:
        model = read_model(self.path)
        if len(model.states) * len(model.inputs) > MAX_CELLS:
            raise InputError(f"states times inputs is past the limit of {MAX_CELLS:,}", self.path)
        return [_machine(self.path.stem, model, *self._goals(model), self.reset)]

    def _goals(self, model: Model) -> tuple[set[str], set[str]]:
        """The outputs and the nodes that end a trip."""
        ways = model.reachable()
        outputs = [output.strip() for output in self.goal_output]
        shown = sorted({way.output for way in ways if way.output is not None})
        check_goals("output", outputs, model.outputs, shown, self.path)
        named: dict[str, list[str]] = {}
        for node, name in model.states.items():
            named.setdefault(name, []).append(node)
        named |= {node: [node] for node in model.states}
        entered = {way.target for way in ways}
        reachable = sorted(name for name, nodes in named.items() if entered.intersection(nodes))
        check_goals("state", self.goal_state, named, reachable, self.path)
        return set(outputs), {node for name in self.goal_state for node in named[name]}


def _machine(
    name: str, model: Model, goal_outputs: set[str], goal_nodes: set[str], reset: bool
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
    ends = np.array([way.output in goal_outputs or way.target in goal_nodes for way in ways])
    ends[: offsets[1]] = ends[offsets[len(cells) + 1] :] = False  # a goal is entered by an input
    edges["target"][ends] = GOAL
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
