"""Reading an older machine, and finding the shortest traces on which a newer one differs."""

from collections import deque
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ruleweave.agents.machine import Machine
from ruleweave.agents.solve import open_environments
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave_toolkit.mealy import MISSING, Mealy, label_of

UNDEFINED = "undefined"  # what a DOT model answers where it has no transition
ROUNDS = 4  # how many inputs ahead two states are compared, to pair them


@attrs.frozen
class Difference:
    """Inputs from the start, and what each machine answers. The last answers differ."""

    inputs: list[str]
    old: list[str | None]
    new: list[str | None]


def read_machine(path: Path) -> Mealy:
    """The deterministic model in a DOT file."""
    [model] = open_environments(choose("environment", {"name": "dot", "path": path}), 0)
    assert isinstance(model, Machine)
    if len(model.edges.items) > len(model.edges):
        raise InputError("this machine is not deterministic, so it cannot be compared", path)
    edges = model.edges.items[model.row]
    shown = model.emissions.items["observation"][model.emissions.offsets[edges["signal"]]]
    codes, output = np.unique(
        np.where(edges["target"] < 0, edges["target"], shown), return_inverse=True
    )
    names = tuple(label_of(c if c < 0 else model.observations[c]) for c in codes.tolist())
    start = int(model.edges[model.start]["target"][0])
    output = output.reshape(edges.shape)
    output[np.array(names)[output] == UNDEFINED] = MISSING
    order = np.arange(len(output))
    order[[0, start]] = start, 0  # a swap, and so its own inverse
    target = order[np.where(edges["target"] < 0, start, edges["target"])]
    return Mealy(model.actions, names, output[order], target[order]).minimal()


def with_inputs(machine: Mealy, inputs: tuple[str, ...], source: Path | None) -> Mealy:
    """The machine over these inputs. It has no transitions for those that are new to it."""
    if not set(inputs) & set(machine.inputs):
        raise InputError(f"it has none of the system's inputs: {', '.join(inputs)}", source)
    columns = [machine.inputs.index(name) if name in machine.inputs else -1 for name in inputs]
    output, target = (
        np.pad(table, ((0, 0), (0, 1)), constant_values=MISSING)[:, columns]
        for table in (machine.output, machine.target)
    )
    return Mealy(inputs, machine.outputs, output, target).minimal()


def differences(old: Mealy, new: Mealy) -> list[Difference]:
    """A shortest trace for each transition that has changed, the shortest first.

    The two run side by side. A trace is put down to the last transition that took them from a
    pair of like states to an unlike pair, or else to the one whose output differs.
    """
    numbers = {name: number for number, name in enumerate(old.outputs)}
    renamed = [numbers.get(name, len(numbers)) for name in new.outputs]
    outputs = np.array([*renamed, MISSING])[new.output]
    partners = _partners(old, new, outputs)
    found: dict[tuple[int, int], list[str]] = {}
    queue = deque([(0, 0, (0, MISSING), list[str]())])
    met = {(0, 0)}
    while queue:
        was, now, blamed, trace = queue.popleft()
        for action in np.flatnonzero(
            (old.output[was] != MISSING) & (outputs[now] != MISSING)
        ).tolist():
            cause = (now, action) if partners.get(now) == was else blamed
            pair = int(old.target[was, action]), int(new.target[now, action])
            if old.output[was, action] != outputs[now, action]:
                found.setdefault(cause, [*trace, new.inputs[action]])
                if partners.get(pair[1]) != pair[0]:
                    continue
            key = pair if partners.get(pair[1]) == pair[0] else (*pair, cause)
            if key not in met and (key == pair or cause not in found):
                met.add(key)  # type: ignore[arg-type]
                queue.append((*pair, cause, [*trace, new.inputs[action]]))
    return [Difference(trace, old.run(trace), new.run(trace)) for trace in found.values()]


def _partners(old: Mealy, new: Mealy, outputs: NDArray[np.int64]) -> dict[int, int]:
    """For each new state, the old one that behaves most like it. None is given twice."""
    likeness = np.ones((len(new), len(old)))
    for _ in range(ROUNDS):
        before, likeness = likeness, np.zeros_like(likeness)
        for action in range(len(new.inputs)):
            agree = outputs[:, action, None] == old.output[:, action]
            likeness += agree * (1 + before[np.ix_(new.target[:, action], old.target[:, action])])
        likeness /= 2 * len(new.inputs)
    likeness[0, 0] += 2
    return dict(zip(*(each.tolist() for each in linear_sum_assignment(-likeness)), strict=True))
