"""Generated Mealy machines, for the tests and the benchmark of exact learning."""

import numpy as np

from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import readings_of
from ruleweave_toolkit.mealy import Mealy


def _names(prefix, count):
    return tuple(f"{prefix}{number:02}" for number in range(count))


def random_mealy(states, inputs, seed, outputs=3):
    """Every transition has a random target and output."""
    rng, shape = np.random.default_rng(seed), (states, inputs)
    tables = rng.integers(outputs, size=shape), rng.integers(states, size=shape)
    return Mealy(_names("i", inputs), _names("o", outputs), *tables).minimal()


def protocol(states, inputs, seed):
    """Most inputs are refused or close the line, as in a protocol. The last state is dead."""
    rng, dead = np.random.default_rng(seed), states - 1
    closes = rng.random((states, inputs)) < 0.25
    closes[dead] = True
    output, target = closes.astype(int), np.where(closes, dead, np.arange(states)[:, None])
    for state in [*range(1, dead), *rng.integers(dead, size=states)]:
        free = np.argwhere(output[:state] < 2 if state else output[:dead] < 2)[-3 * inputs :]
        free = free if len(free) else np.argwhere(output[:dead] < 2)
        cell = tuple(free[rng.integers(len(free))])
        output[cell], target[cell] = rng.integers(2, 8), state
    names = ("refused", "closed", *_names("ok", 6))
    return Mealy(_names("i", inputs), names, output, target).minimal()


def changed(machine, count, seed):
    """A copy with the same number of states, in which some outputs or targets are different."""
    rng = np.random.default_rng(seed)
    while True:
        output, target = machine.output.copy(), machine.target.copy()
        for cell in rng.choice(output.size, count, replace=False):
            table, size = (
                (output, len(machine.outputs)) if rng.random() < 0.5 else (target, len(target))
            )
            table.flat[cell] = (table.flat[cell] + rng.integers(1, size)) % size
        copy = Mealy(machine.inputs, machine.outputs, output, target)
        if len(copy.minimal()) == len(machine):
            return copy


def as_machine(mealy):
    """The machine as an environment with a reset and no goal."""
    shown = [readings_of(name) for name in mealy.outputs]
    edges = {
        cell: [Edge(int(mealy.target[cell]), shown[mealy.output[cell]])]
        for cell in np.ndindex(mealy.output.shape)
    }
    states = _names("s", len(mealy))
    return Machine.from_edges("sample", states, mealy.inputs, [Edge(0)], edges, reset="reset")


def same_behaviour(one, two):
    return one.minimal().to_dot() == two.minimal().to_dot()
