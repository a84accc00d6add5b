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


@jit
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
        repeats = entries == 0 or root["output"] == outcome
        root["output"] = outcome if entries == 0 else root["output"]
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
        return int(tree.nodes[path[player.unnoted]]["input"])
    return int(player.rng.random() * player.actions)


@jit
def step(player: Player, outcome: int, reward: float, action: int, chooses: bool) -> int:
    """Take in an observation or ending. `action` is the next one, or NONE to leave the choice."""
    is_noted = player.learning and player.unnoted == 0
    if is_noted and player.verdict == SOUND:
        _take_in(player, outcome)
    if reward != 0 and is_noted and player.verdict == SOUND:
        player.verdict = REWARDED
    if outcome < 0:
        player.unnoted = 0
        return NONE
    if not is_noted or player.verdict != SOUND:
        player.unnoted += 1
        return _idle(player) if action == NONE else action
    learner, entry = player.learner, player.journal[player.entries - 1]
    learner.steps += 1
    chosen = choose(learner) if chooses else NONE
    if action != NONE and action != chosen:
        drop(learner.plan)
        learner.advice.route, chosen = NONE, action
    entry[ACTION], entry[IS_OWN] = chosen, chooses
    return chosen


@jit
def act(player: Player, observation: int, reward: float) -> int:
    return step(player, observation, reward, NONE, True)


@jit
def end(player: Player, ending: int, reward: float) -> None:
    step(player, ending, reward, NONE, True)
