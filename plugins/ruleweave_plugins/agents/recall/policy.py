"""Choosing an action from the model: when to explore, and how."""

import numpy as np

from ruleweave.archive import Arrays
from ruleweave.compiled import Floats
from ruleweave_plugins.agents.recall.exploration import FREE_STEPS
from ruleweave_plugins.agents.recall.model import MAX_TRIES, Model
from ruleweave_plugins.agents.recall.planning import RETURN, STEPS, SUCCESS, Plan

WORK = 15_000  # the updates of value iteration that each step pays for
CONFIDENCE = 2.0
IDLE = 1e-3  # of the highest reward: the value of a plan that does nothing
JACKPOT = 100.0  # how many times the largest reward an untried action may turn out to pay


class Policy:
    """Three plans over one model.

    `hopeful` takes whatever is unknown to be good, as R-max does, and `greedy` takes it to be bad.
    `reach` is positive where the model knows a way to a goal or a positive reward.
    """

    def __init__(self, model: Model, discount: float) -> None:
        self._model, self._discount = model, discount
        self.hopeful = Plan(model, discount, CONFIDENCE)
        self.greedy, self.reach = Plan(model, discount), Plan(model, discount)
        self.reach.aim = SUCCESS
        self.credit, self._edges_reached = 1000 * WORK, 0
        self.renewal = 0
        """The step at which the optimism is next worked out."""

    @property
    def plans(self) -> dict[str, Plan]:
        return {"hopeful": self.hopeful, "greedy": self.greedy, "reach": self.reach}

    def unsettle(self) -> None:
        """Note that the model has changed."""
        self.hopeful.is_settled = self.greedy.is_settled = False

    def explore(self, state: int, steps: int) -> list[float]:
        """The optimistic value of each action, after so many steps."""
        self._prepare(steps)
        self.credit -= self.hopeful.improve(self.credit)
        return self.hopeful.action_values(state)

    def exploit(self, state: int, steps: int, may_explore: bool) -> list[float] | None:
        """The known value of each action.

        If it `may_explore`, that is None where no success is in sight or worth the risk.
        """
        self._prepare(steps)
        if self._model.edge_count != self._edges_reached:
            self._edges_reached, self.reach.is_settled = self._model.edge_count, False
        self.credit -= self.reach.improve(self.credit)
        self.credit -= self.greedy.improve(self.credit)
        if may_explore and max(self.reach.action_values(state)) <= 0:
            return None
        values = self.greedy.action_values(state)
        is_idle = abs(max(values)) < IDLE * self._model.highest_reward
        return None if may_explore and is_idle else values

    def snapshot(self) -> dict[str, Floats]:
        """The plans as they stand, which may be in mid-calculation."""
        arrays = {"schedule": np.array([self.credit, self.renewal, self._edges_reached], float)}
        for name, plan in self.plans.items():
            arrays[f"{name}.values"] = plan.values[: plan.valued].copy()
            arrays[f"{name}.terms"] = np.array([plan.aim, plan.untried, plan.is_settled], float)
        return arrays | {"optimism": self.hopeful.optimism.copy()}

    def resume(self, arrays: Arrays) -> None:
        """Take up a snapshot."""
        self.credit, self.renewal, self._edges_reached = map(int, arrays["schedule"])
        self.hopeful.optimism[:] = arrays["optimism"]
        for name, plan in self.plans.items():
            plan.values = arrays[f"{name}.values"].astype(float).ravel()
            aim, plan.untried, is_settled = arrays[f"{name}.terms"].astype(float).tolist()
            plan.aim, plan.is_settled, plan.valued = int(aim), bool(is_settled), len(plan.values)

    def _aim(self) -> None:
        model = self._model
        aim = RETURN if model.pays else STEPS
        if aim != self.greedy.aim:
            self.greedy.valued = self.hopeful.valued = self.renewal = 0
        self.hopeful.aim = self.greedy.aim = aim
        self.greedy.untried = model.lowest_reward / (1 - self._discount)

    def _prepare(self, steps: int) -> None:
        self.credit = min(self.credit + WORK, 1000 * WORK)
        self._aim()
        if steps >= self.renewal:
            self.renewal = steps + 10 + steps // 50
            self.unsettle()
            self.credit -= self.greedy.improve(max(self.credit, 100 * WORK))
            self.credit = max(self.credit, 0)
            self._hope(steps)

    def _hope(self, steps: int) -> None:
        """Something new is taken to be as good as the best that is known, or else a jackpot.

        The chance of a jackpot falls with the actions that were tried without finding one, and
        its worth grows with the length of the run.
        """
        model = self._model
        scale = max(model.highest_reward, -model.lowest_reward) or 1.0
        best = max(self.greedy.values[: len(model.keys)].max(), model.highest_reward)
        best = best if model.pays else 1.0
        jackpot = scale * JACKPOT * min(1.0, (steps + FREE_STEPS) / (model.pairs_tried + 1) ** 2)
        tries = np.arange(MAX_TRIES + 2)
        novelty = np.array([1.0, *map(model.novelty, range(1, MAX_TRIES + 2))])
        novelty = np.maximum(novelty, novelty[1] / np.maximum(tries, 1))
        added = novelty * (best + jackpot / (1 + tries) ** 3)
        self.hopeful.optimism = np.column_stack([1 - novelty, added])
        self.hopeful.untried = float(added[0])
