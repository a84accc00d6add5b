"""NSM keeps a record of every step, and lets the records with the nearest histories vote.

The constants and the update are those of the ARO paper's experiments, not McCallum's own.
"""

from typing import Literal

import attrs
import numpy as np
from attrs.validators import ge, gt, le, lt

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import Floats, grown, jit, struct
from ruleweave_plugins.agents.nsm.index import (
    Index,
    Neighbours,
    add_record,
    find_neighbours,
    new_index,
)
from ruleweave_toolkit.values import OWN_CHOICE, OffPolicyAgent, payoff

NONE = -1
GOING_ON = 0  # in place of an ending
FIRST_EXPLORATION = 0.8
EXPLORATION_DECAY = 0.95
LEAST_BY_REWARD = 0.05  # rewards come so often that exploring would stop within a few trips


@struct
class Memory:
    index: Index
    neighbours: Neighbours
    q: Floats  # of each record
    payoffs: Floats
    is_late: bool  # whether a record holds the percept before its action, not the one after
    discount: float
    learning_rate: float
    rng: np.random.Generator
    size: int = 0
    action: int = NONE  # the last one, whose record is not stored yet
    was_voted: bool = False
    vote: float = 0.0
    percept: int = 0  # what came before that action: an observation, with any ending before it
    paid: float = 0.0
    ending: int = GOAL  # the authors' runs open with a goal flag
    reward: float = 0.0  # of that ending
    total_reward: float = 0.0
    exploration: float = 1.0
    given: int = OWN_CHOICE


@jit
def _store(memory: Memory, percept: int, paid: float) -> None:
    if memory.size == len(memory.q):
        memory.q = grown(memory.q, memory.size + 1)
        memory.payoffs = grown(memory.payoffs, memory.size + 1)
    memory.payoffs[memory.size] = paid
    add_record(memory.index, memory.size, memory.action, percept)
    memory.size += 1


@jit(allocates=False)
def _learn(memory: Memory) -> None:
    """Move each voter towards the vote, and pass that back along as many latest records."""
    found, q, payoffs, action = memory.neighbours, memory.q, memory.payoffs, memory.action
    records, matches, rate, discount = (
        found.records,
        found.matches,
        memory.learning_rate,
        memory.discount,
    )
    for voter in range(found.counts[action] - 1, -1, -1):
        record, later = records[action, voter], memory.vote
        q[record] += rate * (payoffs[record] + discount * later - q[record])
        for record in range(memory.size - 1, memory.size - 1 - matches[action, voter], -1):
            own_share = (1 - rate) * q[record] + rate * payoffs[record]
            q[record] = later = own_share + rate * discount * later


@jit(allocates=False)
def _vote(memory: Memory) -> None:
    find_neighbours(memory.index, memory.neighbours)
    records, counts, q = memory.neighbours.records, memory.neighbours.counts, memory.q
    for action in range(len(counts)):
        total = 0.0
        for voter in range(counts[action]):
            total += q[records[action, voter]]
        mean = total / max(counts[action], 1)
        is_best = memory.given == OWN_CHOICE and (action == 0 or mean > memory.vote)
        if is_best or action == memory.given:
            memory.action, memory.vote = action, mean


@jit(allocates=False)
def _note_success(memory: Memory, reward: float) -> None:
    """Explore less after a goal or, since there may be none, a reward above the mean so far."""
    memory.total_reward += reward
    is_high = reward != 0 and reward > memory.total_reward / (memory.size + 1) + 1e-9
    if memory.ending == GOAL or (is_high and memory.exploration > LEAST_BY_REWARD):
        memory.exploration = min(memory.exploration, FIRST_EXPLORATION) * EXPLORATION_DECAY


@jit(allocates=False)
def act(memory: Memory, observation: int, reward: float) -> int:
    reward += memory.reward
    percept = observation * (1 - CUT) - memory.ending
    paid = payoff(memory.ending, reward, memory.discount)
    if memory.action != NONE:
        _note_success(memory, reward)
        if memory.is_late:
            _store(memory, memory.percept, memory.paid)
        else:
            _store(memory, percept, paid)
        if memory.was_voted:
            _learn(memory)
    memory.percept, memory.paid, memory.ending, memory.reward = percept, paid, GOING_ON, 0.0
    memory.was_voted = memory.given != OWN_CHOICE or memory.rng.random() >= memory.exploration
    if memory.was_voted:
        _vote(memory)
    else:
        memory.action = int(memory.rng.random() * memory.index.actions)
    return memory.action


@jit(allocates=False)
def end(memory: Memory, ending: int, reward: float) -> None:
    memory.ending, memory.reward = ending, reward


class NSMAgent(OffPolicyAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Memory) -> None:
        self.state = state


@attrs.frozen
class NSM:
    """Plays the action that did best after the histories most like the present one.

    timing: "present" sees each observation before it chooses. "paper" sees it one step late, as
        the NSM of the ARO paper's figures does.
    neighbours: how many records vote for each action.
    discount: how later rewards count.
    learning_rate: how far a record's value moves towards each new estimate.
    """

    timing: Literal["present", "paper"] = "present"
    neighbours: int = attrs.field(default=8, validator=[ge(1), le(64)])
    discount: float = attrs.field(default=0.8, validator=[ge(0.0), lt(1.0)])
    learning_rate: float = attrs.field(default=0.85, validator=[gt(0.0), le(1.0)])

    def build(self, interface: Interface, rng: np.random.Generator) -> NSMAgent:
        actions = len(interface.actions)
        records, matches = np.zeros((2, actions, self.neighbours), np.int32)
        memory = Memory(
            new_index(actions, self.neighbours),
            Neighbours(records, matches, np.zeros(actions, np.int32)),
            np.zeros(2048),
            np.zeros(2048),
            self.timing == "paper",
            float(self.discount),
            float(self.learning_rate),
            rng,
        )
        return NSMAgent(memory)
