import numpy as np
import pytest

from ruleweave import make_agent, solve
from ruleweave_plugins.agents.nsm.index import (
    MAX_MATCH,
    Neighbours,
    add_record,
    find_neighbours,
    new_index,
)


def scan(records, action, wanted=8):
    """The nearest records, by the definition: (match, index), nearest first."""
    found = []
    for index, (taken, _) in enumerate(records):
        match = 0
        while match < min(index, MAX_MATCH) and records[index - 1 - match] == records[-1 - match]:
            match += 1
        if match and taken == action:
            found.append((match, index))
    return sorted(found, reverse=True)[:wanted]


@pytest.mark.parametrize(
    ("actions", "percepts", "period", "wanted"),
    [(2, 2, 0, 8), (1, 1, 0, 8), (3, 2, 7, 5), (2, 30, 0, 8), (12, 1, 0, 1)],
)
def test_the_index_finds_what_a_scan_does(actions, percepts, period, wanted):
    rng, index, records = np.random.default_rng(0), new_index(actions, wanted), []
    indices, matches = np.zeros((2, actions, wanted), np.int32)
    found = Neighbours(indices, matches, counts := np.zeros(actions, np.int32))
    for step in range(2500 if percepts > 2 else 400):
        record = int(rng.integers(actions)), int(rng.integers(percepts))
        records.append(records[-period] if 0 < period < step and step % 150 else record)
        add_record(index, step, *records[-1])
        if step < 40 or step % 37 == 0:
            find_neighbours(index, found)
            for action, count in enumerate(counts):
                got = list(zip(matches[action, :count], indices[action, :count], strict=True))
                assert got == scan(records, action, wanted)


class Literal:
    """The authors' NSM, word for word, drawing the same random numbers."""

    def __init__(self, is_late):
        self.is_late, self.rng, self.exploration = is_late, np.random.default_rng(0), 1.0
        self.records, self.rewards, self.q = [], [], []
        self.action = self.voters = self.before = None

    def act(self, observation, goal):
        if self.action is not None:
            self.exploration = min(self.exploration, 0.8) * 0.95 if goal else self.exploration
            percept = self.before if self.is_late else (observation, goal)
            self.records.append((self.action, percept))
            self.rewards.append(1.0 if percept[1] else -0.1)
            self.q.append(0.0)
            for match, index in reversed(self.voters):
                self.update(index, later := self.vote)
                for back in range(1, match + 1):
                    later = self.update(-back, later)
        self.before = observation, goal
        if self.rng.random() < self.exploration:
            self.action, self.voters = int(self.rng.random() * 2), []
            return self.action
        voters = [scan(self.records, action) for action in range(2)]
        votes = [sum(self.q[index] for _, index in each) / max(len(each), 1) for each in voters]
        self.action = int(np.argmax(votes))
        self.voters, self.vote = voters[self.action], votes[self.action]
        return self.action

    def update(self, index, later):
        self.q[index] = 0.15 * self.q[index] + 0.85 * (self.rewards[index] + 0.8 * later)
        return self.q[index]


@pytest.mark.parametrize("timing", ["present", "paper"])
def test_it_moves_as_a_literal_version_does(timing):
    table = [[2, 1], [0, 2], [5, 0], [1, 4], [5, 3], [3, 6]]
    agent, literal = make_agent("nsm", actions=[0, 1], timing=timing), Literal(timing == "paper")
    rng, state, goal = np.random.default_rng(1), 0, True
    for _ in range(500):
        action = agent.act(state % 2)
        assert action == literal.act(state % 2, goal)
        if goal := (state := table[state][action]) == 6:
            agent.goal()
            state = int(rng.integers(6))
    assert literal.exploration < 0.3


def test_seeing_the_present_observation_helps():
    present, late = (solve("random:30x3:count=8", name) for name in ("nsm", "nsm:paper"))
    assert sum(sum(r.steps) for r in present) < 0.85 * sum(sum(r.steps) for r in late)
