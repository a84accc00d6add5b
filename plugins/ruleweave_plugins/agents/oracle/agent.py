"""The oracle plans once, before its first step, and then tracks its belief about the state."""

import attrs
import numpy as np
from attrs.validators import gt, le

from ruleweave.agents.contracts import CompiledAgent, Interface
from ruleweave.agents.observations import GOAL
from ruleweave.compiled import Floats, jit, struct
from ruleweave.errors import InputError
from ruleweave_plugins.agents.oracle.model import begin, depart, sight
from ruleweave_plugins.agents.oracle.plans import WALK, best_action
from ruleweave_plugins.agents.oracle.search import Search, plan

NEVER = -1


@struct
class Tracker:
    search: Search
    later: Search  # for the machine that takes over
    goals_until_change: int
    belief: Floats
    rng: np.random.Generator
    in_trip: bool = False


@jit(allocates=False)
def act(tracker: Tracker, observation: int, reward: float) -> int:
    plans, belief = tracker.search.plans, tracker.belief
    model = plans.model
    if not tracker.in_trip:
        begin(model)
        tracker.in_trip = True
    # Carried over to another system, it may see what its own machine cannot show.
    fits = observation < len(model.clue) and sight(model, model.clue[observation], belief) > 0
    action = best_action(plans, belief) if fits else WALK
    if action == WALK:
        action = int(tracker.rng.random() * model.row.shape[1])
    depart(model, belief, action)
    return int(action)


@jit
def end(tracker: Tracker, ending: int, reward: float) -> None:
    tracker.in_trip = False
    if ending == GOAL:
        tracker.goals_until_change -= 1
    if tracker.goals_until_change == 0:
        tracker.search = tracker.later


class OracleAgent(CompiledAgent):
    act_function = staticmethod(act)
    end_function = staticmethod(end)

    def __init__(self, state: Tracker) -> None:
        self.state = state


@attrs.frozen
class Oracle:
    """Takes the most discounted reward or, where none is paid, the fewest steps to the goal.

    effort: scales the work of planning; more comes closer to the best possible.
    """

    sees_machine = True

    effort: float = attrs.field(default=1.0, validator=[gt(0.0), le(1000.0)])

    def build(self, interface: Interface, rng: np.random.Generator) -> OracleAgent:
        machine = interface.machine
        if machine is None:
            raise InputError("the oracle needs a model of the system")
        first = later = plan(machine, self.effort, rng)
        goals = NEVER
        if machine.change:
            goals, later = machine.change[0], plan(machine.change[1], self.effort, rng)
        return OracleAgent(Tracker(first, later, goals, np.zeros(len(machine.states)), rng))
