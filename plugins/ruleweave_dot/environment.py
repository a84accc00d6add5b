"""A DOT model with a goal, as a Machine."""

from pathlib import Path
from typing import ClassVar

import attrs
from numpy.random import Generator

from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave_dot.model import Model, read_model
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
        inputs, number = model.inputs, {state: n for n, state in enumerate(model.states)}
        if len(number) * len(inputs) > MAX_CELLS:
            raise InputError(f"states times inputs is past the limit of {MAX_CELLS:,}", self.path)
        outputs, states = self._goals(model)
        shown = {each: readings_of(each) for each in (None, *model.outputs, *model.starts.values())}
        undefined = readings_of(unused("undefined", shown))
        edges = {
            (number[state], action): [
                Edge(
                    GOAL if way.output in outputs or way.target in states else number[way.target],
                    shown[way.output],
                    way.probability,
                )
                for way in model.transitions.get((state, name), ())
            ]
            or [Edge(number[state], undefined)]
            for state in model.states
            for action, name in enumerate(inputs)
        }
        share = 1 / len(model.starts)
        start = [Edge(number[node], shown[output], share) for node, output in model.starts.items()]
        reset = unused("reset", inputs) if self.reset else None
        return [Machine.from_edges(self.path.stem, list(number), inputs, start, edges, reset=reset)]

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
