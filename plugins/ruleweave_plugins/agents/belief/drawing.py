"""The learned model as a machine, which can be drawn, and played in."""

import numpy as np

from ruleweave.agents.contracts import Interface
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Float32s
from ruleweave.rules.rule import show_effect
from ruleweave_plugins.agents.belief.history import ONWARD
from ruleweave_plugins.agents.belief.vocabulary import Vocabulary
from ruleweave_toolkit.drawing import to_dot

LEAST_SHARE = 0.1  # of the likeliest outcome's chance, for another to be drawn
LEAST_VISITS = 2
LEAST_TRIES = 0.5  # a move with fewer is drawn as staying in its state


def drawing(vocabulary: Vocabulary | None, interface: Interface) -> str:
    """A node for each state in use, the most visited first. With no model, there is one node."""
    if vocabulary is None:
        loops = {(0, move): [Edge(0)] for move in range(len(interface.moves))}
        return to_dot(Machine.from_edges("belief", ["s0"], interface.moves, [Edge(0)], loops))
    model = vocabulary.model
    order = np.argsort(-model.visits, kind="stable")
    used = order[: max(np.count_nonzero(model.visits >= LEAST_VISITS), 1)]
    patterns = [vocabulary.pattern(each) or () for each in model.symbols.tolist()]
    shown = [_likely(model.shows[:, state]) for state in used]

    def arrivals(target: int, chance: float, reward: float) -> list[Edge]:
        if target >= len(used):
            return [Edge((GOAL, FAILURE)[target - len(used)], (), chance, reward)]
        return [Edge(target, patterns[s], chance * share, reward) for s, share in shown[target]]

    edges = {}
    for move, (node, state) in (
        (m, each) for m in range(len(interface.moves)) for each in enumerate(used)
    ):
        onward = model.ending(ONWARD)[move, state] * model.transitions[move, state, used]
        ends = [model.ending(ending)[move, state] for ending in (GOAL, FAILURE)]
        is_tried = model.tries[move, state] >= LEAST_TRIES
        targets = _likely(np.append(onward, ends)) if is_tried else [(node, 1.0)]
        reward = float(f"{model.rewards[move, state]:.3g}")
        edges[node, move] = [edge for each in targets for edge in arrivals(*each, reward)]
    start = [edge for each in _likely(model.start[used]) for edge in arrivals(*each, 0.0)]
    names = [f"s{node} {show_effect(patterns[each[0][0]])}" for node, each in enumerate(shown)]
    return to_dot(
        Machine.from_edges("belief", names, interface.moves, start, edges, reset=interface.reset)
    )


def _likely(chances: Float32s) -> list[tuple[int, float]]:
    """The outcomes that are worth drawing, likeliest first, with chances that sum to 1."""
    kept = np.argsort(-chances, kind="stable")[
        : np.count_nonzero(chances >= LEAST_SHARE * chances.max())
    ]
    shares = chances[kept].astype(np.float64)
    return list(zip(kept.tolist(), (shares / shares.sum()).tolist(), strict=True))
