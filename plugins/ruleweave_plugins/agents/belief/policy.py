"""Keeping the plans up to date with the model, and valuing actions by them."""

import attrs
import numpy as np
from numpy.random import Generator

from ruleweave.agents.contracts import Interface
from ruleweave.compiled import Float32s, Floats, Int64s
from ruleweave_plugins.agents.belief.history import begins_trip
from ruleweave_plugins.agents.belief.learner import Learner
from ruleweave_plugins.agents.belief.model import Model
from ruleweave_plugins.agents.belief.objective import Problem, pose
from ruleweave_plugins.agents.belief.planner import back_up, improve, no_plans, solve_visible

LEAST_BACKUPS = 12
BACKUPS = 0.15  # for each new step, times the steps of a trip
MAX_TRIP = 20  # the most of those that count
MAX_BRANCHES = 100_000  # actions times symbols, over the backups of one planning


@attrs.define
class Planning:
    """The policy's numbers."""

    owed: int = 1  # the new steps in the model that no planning has allowed for
    # With which the problem was posed.
    optimism: float = 0.0
    seed: int = 0  # of its luck, or 0 for none


class Policy:
    """There is no problem before the first planning."""

    problem: Problem

    def __init__(self, interface: Interface, rng: Generator) -> None:
        self._interface, self._rng = interface, rng
        self.plans, self.planning = no_plans(), Planning()

    def carry_over(self, former: Int64s, new_steps: int) -> None:
        """Keep the plans for a model whose states were renumbered."""
        values = self.plans.values
        self.plans = self.plans._replace(values=values[np.minimum(former, len(values) - 1)])
        self.planning.owed += max(new_steps, 1)

    def pose(self, model: Model) -> None:
        self.problem = pose(model, self._interface, self.planning.optimism, self.planning.seed)

    def plan(self, learner: Learner, optimism: float, gambles: bool) -> None:
        """Improve the plans in the learner's model."""
        self.planning.optimism = optimism
        self.planning.seed = int(self._rng.integers(1, 2**62)) if gambles else 0
        self.pose(learner.model)
        problem, values = self.problem, self.plans.values
        # No plan of an older model may promise more than could be had if states were visible.
        ceiling = solve_visible(problem, values.max(axis=1))
        np.minimum(values, ceiling.max(axis=0)[:, None], out=values)
        trip = min(1 / begins_trip(learner.history.steps).mean(), MAX_TRIP)
        wanted = LEAST_BACKUPS + BACKUPS * trip * self.planning.owed
        backups = int(min(wanted, MAX_BRANCHES / (len(problem.gains) * len(problem.shows))))
        roots = np.vstack([learner.belief, learner.openings()])
        improve(problem, self.plans, ceiling.argmax(axis=0), roots, backups, self._rng)
        self.planning.owed = 0

    def worth(self, belief: Float32s) -> Floats:
        """The value of each action at a belief."""
        worth = np.empty(len(self.problem.gains), np.float32)
        back_up(self.problem, self.plans, belief, worth)
        return worth.astype(np.float64) + self.problem.offset

    def usual_value(self, model: Model) -> float:
        """The value of not knowing the state, but for how often each is visited."""
        return (
            float((model.visits @ self.plans.values).max() / model.visits.sum())
            + self.problem.offset
        )
