import attrs
import numpy as np
from ruleweave.agents.observations import CUT, GOAL
from ruleweave_plugins.agents.belief.chain import Chain
from ruleweave_plugins.agents.belief.history import *
from ruleweave_plugins.agents.belief.model import build_model
from ruleweave_plugins.agents.belief.objective import pose
from ruleweave_plugins.agents.belief.planner import *
from ruleweave_plugins.agents.belief.sensors import Sensors

LEAST_EFFORT, EFFORT, MAX_EFFORT, GROWTH = 25, 48000, 1500, 36
SHARE=240; BACKUPS=0.15; LEAST_BACKUPS=12; RESTLESS=200

class BeliefAgent:
    def __init__(self, interface, rng):
        self.interface, self.rng = interface, rng
        self.sensors, self.history, self.chain = Sensors(interface.observations), History(), Chain()
        self.model = None; self.plans = no_plans(); self.belief = np.ones(1, np.float32)
        self.action = -1; self.new = 0; self.by_reward = False; self.certainty = 0.0; self.lived = 0
        self.goals = 0; self.last_goal = 0; self.known = 0; self.trips = 1
        self.worth = np.zeros(len(interface.actions), np.float32)

    def filter(self, belief, action, reward, observation):
        m = self.model
        if action < 0:
            ahead = m.start
        else:
            ahead = (belief * m.results[action, m.classes.number(0, reward) if self.by_reward else 0]) @ m.transitions[action]
        w = ahead * m.likelihood(observation, self.sensors) + TINY
        return w / w.sum()

    def act(self, observation, reward):
        if self.action < 0 and not self.interface.observations[observation]:
            observation = UNSEEN
        self.by_reward |= reward != 0
        if self.action >= 0:
            self.history.close_step(self.action, ONWARD, reward)
        m = self.model
        if m: self.belief = self.filter(self.belief, self.action, reward, observation)
        state = self.belief.argmax()
        self.certainty += (self.belief[state] - self.certainty) / 200
        self.history.open_step(observation, state)
        self.new += 1; self.lived += 1
        n = len(self.history)
        if not m or self.new >= 4 * (self.action >= 0) + n // SHARE:
            self.think()
        a = back_up(self.problem, self.plans, self.belief, self.worth)
        if self.by_reward: chance = RESTLESS / (self.lived + 2 * RESTLESS)
        else: chance = 0.25 * ((self.lived - self.last_goal) * (self.goals + 1) > 10 * self.last_goal + 500)
        if chance and self.rng.random() < chance: a = int(self.rng.integers(len(self.worth)))
        self.action = a
        return a

    def think(self):
        steps = self.history.steps; n = len(steps)
        effort = min(GROWTH * n**.5, MAX_EFFORT, LEAST_EFFORT + EFFORT * ((self.known + 100) / n) ** 2)
        sample = self.sample = self.chain.run(steps, self.sensors, len(self.interface.moves), self.new, int(effort * self.new), self.rng)
        self.known = np.count_nonzero(sample.counts.transitions > .5)
        m = self.model = build_model(sample, steps, self.sensors)
        starts = np.flatnonzero(begins_trip(steps))
        first = max(starts[-1], n - 16)
        if first == starts[-1]: b = self.filter(None, -1, 0, steps["observation"][first])
        else: b = np.eye(len(m.start), dtype=np.float32)[steps["state"][first]]
        for (_, _, a, _, _, r), o in zip(steps[first:-1].tolist(), steps["observation"][first + 1:].tolist()):
            b = self.filter(b, a, r, o)
        self.belief = b
        self.problem = pose(m, self.interface, self.by_reward, float(self.certainty))
        old = self.plans.values
        old = old[np.minimum(sample.former, len(old) - 1)]
        q = solve_visible(self.problem, old.max(axis=1))
        v = np.minimum(old, q.max(axis=0)[:, None])
        self.plans = self.plans._replace(values=v)
        roots = np.array([b] + [self.filter(None, -1, 0, o) for o in set(steps["observation"][starts[-16:]].tolist())])
        backups = LEAST_BACKUPS + BACKUPS * min(n / len(starts), 20) * self.new
        improve(self.problem, self.plans, q.argmax(axis=0), roots, int(backups), self.rng)
        self.new = 0

    def end(self, ending, reward):
        self.by_reward |= reward != 0
        if self.action < len(self.interface.moves):
            self.history.close_step(self.action, ending if ending != CUT else ONWARD, reward)
            if ending == CUT: self.history.open_step(UNSEEN, 0)
        if ending == GOAL: self.goals += 1; self.last_goal = self.lived
        self.action = -1

@attrs.frozen
class Belief:
    def build(self, interface, rng):
        return BeliefAgent(interface, rng)
