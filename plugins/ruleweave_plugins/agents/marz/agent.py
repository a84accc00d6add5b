"""MaRz plays whole sequences: the best suffix so far, behind one prefix after another.

The authors drop the worst leaf beyond 10,000, to keep their scan short. A heap needs no such cap.
"""

import attrs
import numpy as np
from attrs.validators import ge, le

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Int32s, grown, jit, struct
from ruleweave_plugins.agents.marz.suffixes import (
    AT_GOAL,
    NONE,
    ROOT,
    Tree,
    append,
    leaf_at_end,
    new_tree,
    record,
    split,
)


@struct
class Player:
    tree: Tree
    sequence: Int32s
    actions: int
    length: int = 0
    played: int = 0
    leaf: int = ROOT


@jit
def _next_sequence(player: Player) -> None:
    """Take the best leaf, and its next prefix in order of length and then of the alphabet."""
    nodes, leaf, actions = player.tree.nodes, player.tree.heap[0], player.actions
    place, prefix_length, of_that_length = nodes[leaf]["prefixes"], 1, actions
    nodes[leaf]["prefixes"] += 1
    while place >= of_that_length:
        place -= of_that_length
        prefix_length, of_that_length = prefix_length + 1, of_that_length * actions
    player.leaf, player.played, player.length = leaf, 0, prefix_length + nodes[leaf]["length"]
    sequence = player.sequence = grown(player.sequence, player.length)
    for index in range(prefix_length - 1, -1, -1):
        place, sequence[index] = divmod(place, actions)
    for index in range(prefix_length, player.length):
        sequence[index], leaf = nodes[leaf]["action"], nodes[leaf]["parent"]


@jit
def _fail(player: Player) -> None:
    tree = player.tree
    if player.length:
        record(tree, player.leaf, False)
    if tree.nodes[player.leaf]["splittable"]:
        split(tree, player.leaf)
    _next_sequence(player)


@jit
def act(player: Player, observation: int, reward: float) -> int:
    if player.played == player.length:
        _fail(player)
    action = player.sequence[player.played]
    player.played += 1
    append(player.tree, action)
    return int(action)


@jit
def end(player: Player, ending: int, reward: float) -> None:
    if ending != GOAL:  # to MaRz, a restart is one more transition that it cannot see
        return
    tree, leaf = player.tree, player.leaf
    if player.played == player.length:
        tree.nodes[leaf]["splittable"] = True
    else:
        leaf = leaf_at_end(tree)
    if leaf != NONE:
        record(tree, leaf, True)
    append(tree, AT_GOAL)
    player.played = 0


class MaRzAgent(CompiledAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Player) -> None:
        self.state = state


@attrs.frozen
class MaRz:
    """Ignores everything but the goal, rewards included.

    length_cost: what each action of a suffix adds to its failure rate, when suffixes are ranked.
    """

    needs_goal = True

    length_cost: float = attrs.field(default=0.05, validator=[ge(0.0), le(1.0)])

    def build(self, interface: Interface, rng: np.random.Generator) -> MaRzAgent:
        actions = len(interface.actions)
        tree = new_tree(actions, float(self.length_cost), rng)
        return MaRzAgent(Player(tree, np.zeros(64, np.int32), actions))
