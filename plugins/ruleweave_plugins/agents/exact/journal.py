"""The agent's side of the run loop, and its journal.

The learner's state follows from its seed, its rules and the journal. So the journal is all that
is saved, and new rules take effect by playing it again.
"""

import numpy as np

from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import Int32Matrix, grown, jit, struct
from ruleweave_plugins.agents.exact.counterexamples import FULL
from ruleweave_plugins.agents.exact.learner import Learner, abandon, begin, choose, record
from ruleweave_plugins.agents.exact.tester import drop
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN, path_to

MAX_ENTRIES = 20_000_000
OUTCOME, ACTION, IS_OWN = range(3)  # an entry: an observation and the action on it, or an ending
SOUND, UNREPEATED, REWARDED, TOO_LARGE, NO_RESET = range(5)  # whether the learner can go on


@struct
class Player:
    learner: Learner
    journal: Int32Matrix
    rng: np.random.Generator  # for moves while it is not learning
    actions: int  # how many there are, with the reset
    verdict: int
    entries: int = 0
    learning: bool = True
    unnoted: int = 0  # the steps of this trip that the learner has not heard of


@jit(inline="always")
def _take_in(player: Player, outcome: int) -> None:
    """Journal an observation or ending, and tell the learner."""
    learner, entries = player.learner, player.entries
    if entries == len(player.journal):
        player.journal = grown(player.journal, entries + 1)
    journal, root = player.journal, learner.tree.nodes[ROOT]
    action = journal[entries - 1, ACTION] if entries else NONE
    journal[entries, OUTCOME], journal[entries, ACTION], journal[entries, IS_OWN] = outcome, NONE, 0
    player.entries += 1
    repeats = True
    if action == NONE and outcome >= 0:
        begin(learner)
        repeats = entries == 0 or root.output == outcome
        root.output = outcome if entries == 0 else root.output
    elif action == NONE or action == learner.hypothesis.transitions.shape[1]:
        pass
    elif outcome == CUT:  # a time-out, which hides the output
        abandon(learner)
    else:
        repeats = record(learner, action, outcome)
    if not repeats:
        player.verdict = UNREPEATED
    elif player.entries >= MAX_ENTRIES or learner.counterexample == FULL:
        player.verdict = TOO_LARGE


@jit
def _idle(player: Player) -> int:
    """Go the shortest known way to the goal, and past its end move at random."""
    tree = player.learner.tree
    path = path_to(tree.nodes, tree.shallowest[GOAL - UNKNOWN])
    if player.unnoted < len(path):
        return int(tree.nodes[path[player.unnoted]].input)
    return int(player.rng.random() * player.actions)


@jit
def _hear(player: Player, outcome: int, reward: float) -> bool:
    """Take in an observation or ending, if the learner is listening; and say if it still is."""
    listens = player.learning and player.unnoted == 0 and player.verdict == SOUND
    if listens:
        _take_in(player, outcome)
    if listens and reward != 0 and player.learner.seeks_goal and player.verdict == SOUND:
        player.verdict = REWARDED
    listens = listens and player.verdict == SOUND
    player.unnoted = 0 if listens or outcome < 0 else player.unnoted + 1
    player.learner.steps += listens and outcome >= 0
    return listens


@jit
def act(player: Player, observation: int, reward: float) -> int:
    if not _hear(player, observation, reward):
        return _idle(player)
    action, entry = choose(player.learner), player.journal[player.entries - 1]
    entry[ACTION], entry[IS_OWN] = action, True
    return action


@jit(allocates=False)
def end(player: Player, ending: int, reward: float) -> None:
    _hear(player, ending, reward)


@jit(allocates=False)
def follow(player: Player, observation: int, reward: float, action: int) -> None:
    """Like `act`, for an action that another has chosen."""
    if _hear(player, observation, reward):
        overrule(player, action)


@jit(allocates=False)
def overrule(player: Player, action: int) -> None:
    """Take this action in place of the one that was planned."""
    drop(player.learner.plan)
    player.learner.advice.route, player.journal[player.entries - 1, ACTION] = NONE, action
