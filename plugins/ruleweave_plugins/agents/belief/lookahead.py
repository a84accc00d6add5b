"""Valuing actions by an expert's rules where they speak, and by the model where they do not.

Rules never enter the model, so a false one spoils nothing that was learned. The search goes
breadth first along the causes that are under way, and leaves the rest to the model's plans.
"""

from typing import Annotated

import numba

from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Floats, struct
from ruleweave_plugins.agents.belief.memory import Mind, Records, record
from ruleweave_plugins.agents.belief.planner import best_plan, step_gain
from ruleweave_plugins.agents.belief.rows import SLOTS, Row, blend, inner, put, row, total
from ruleweave_toolkit.counted.expert import NONE, Expert

PLACES = 256  # the most that one search visits
LEAST_REACH = 0.002
EAGERNESS = 0.2
UNMET = 0.3  # the chance that an untried move gives an observation that a cause waits for

# A rule set's record: how often it spoke, and the log odds that it predicts better than the model.
SET = record(matches="f8", evidence="f8", trust="f8")
# An imagined point in the trip, and an action taken there.
PLACE = record(
    belief=("f4", (SLOTS,)),
    state="i8",  # of the automaton
    branch="i8",  # that leads to it
    chance="f8",  # given that branch
    reach="f8",
    planned="f8",  # the model's value
    value="f8",
    promise="f8",  # the chance of a goal that a rule claims
    rule_set="i8",  # the one that claims it
)
BRANCH = record(place="i8", action="i8", value="f8", promise="f8", rule_set="i8")


@struct
class Advised:
    """A mind, an expert's rules, and the search that joins them."""

    mind: Mind
    expert: Expert
    idle: int  # the automaton's row at which no cause is under way
    state: int
    rewards: Floats  # by line; NaN if it states none
    sets: Annotated[Records, numba.from_dtype(SET)[::1]]
    lift: Floats  # by state: what rules added to the model's value when it was last searched
    reached: Floats  # by state: the greatest reach of a place in this search
    unmet: Floats  # by kind of observation: 1 if the model has no sign for it
    places: Annotated[Records, numba.from_dtype(PLACE)[::1]]
    branches: Annotated[Records, numba.from_dtype(BRANCH)[::1]]
    place_count: int = 0


@inner
def kind_of(expert: Expert, observation: int) -> int:
    """Rules that name no observation leave new ones unclassified, as all are of one kind."""
    return int(expert.kind[observation]) if observation < len(expert.kind) else 0


@inner
def model_chance(mind: Mind, action: int, belief: Row, ahead: Row, effect: int) -> float:
    """How likely the model holds an observation or ending."""
    if effect < 0:
        return total(belief * row(mind.actions[action].ending, ~effect))
    return total(ahead * row(mind.core[0].emission, mind.symbol_of[effect]))


@inner
def _arrive(advised: Advised, index: int, state: int, weights: Row, chance: float) -> None:
    """Add an outcome to a branch: as a new place, or at its present value if it is a repeat."""
    core, branch = advised.mind.core[0], advised.branches[index]
    belief = weights * (1 / total(weights))
    planned = total(belief * row(core.plan, best_plan(core, belief)))
    reach = advised.places[branch.place].reach * chance
    if advised.place_count < PLACES and reach > max(1.5 * advised.reached[state], LEAST_REACH):
        place = advised.places[advised.place_count]
        advised.place_count += 1
        put(belief, place.belief)
        place.state, place.branch, place.chance, place.planned = state, index, chance, planned
        place.reach = advised.reached[state] = reach
    else:
        lift = 0.0 if core.scouting else advised.lift[state]  # a second try would go the same way
        branch.value += chance * core.discount * min(planned + lift, 1.0)


@inner
def _stated(advised: Advised, index: int, belief: Row, ahead: Row) -> float:
    """Add the effects that a rule set states. Returns the factor on the model's other outcomes."""
    mind, expert, branch = advised.mind, advised.expert, advised.branches[index]
    core, action, state = mind.core[0], branch.action, advised.places[branch.place].state
    speaker = expert.speaker[state, action]
    trust, rest, model_rest = advised.sets[speaker].trust, 1.0, 1.0
    for line in range(expert.offsets[speaker], expert.offsets[speaker + 1]):
        rest -= expert.probability[line]
        model_rest -= model_chance(mind, action, belief, ahead, expert.effects[line])
    factor = 1 - trust + trust * rest / max(model_rest, 0.01)
    for line in range(expert.offsets[speaker], expert.offsets[speaker + 1]):
        effect, claimed = expert.effects[line], trust * expert.probability[line]
        # The model's share of this effect is added later, times the factor; this corrects it.
        modelled = model_chance(mind, action, belief, ahead, effect)
        chance = claimed + (1 - trust - factor) * modelled
        if advised.rewards[line] == advised.rewards[line]:
            expected = total(belief * row(mind.actions[action].reward))
            branch.value += claimed * (advised.rewards[line] - expected) * core.reward_scale
        if effect == GOAL:
            # A young model's plans are mostly hope, so a rule's goal is worth more than theirs.
            branch.value += chance + claimed * EAGERNESS / (1 + core.goals / 100)
            branch.promise, branch.rule_set = claimed, speaker
        elif effect == FAILURE:
            branch.value += chance * core.discount * core.restart_value
            branch.value -= claimed * 0.1  # or a model that knows nothing would not mind
        else:
            after = expert.see[expert.do[state, action], kind_of(expert, effect)]
            weights = ahead * (row(core.emission, mind.symbol_of[effect]) + 1e-9) + 1e-20
            _arrive(advised, index, after, weights, chance)
    return float(factor)


@inner
def _expand(advised: Advised, index: int) -> None:
    """Add every outcome of a branch."""
    core, expert, branch = advised.mind.core[0], advised.expert, advised.branches[index]
    action, place = advised.mind.actions[branch.action], advised.places[branch.place]
    belief, after = row(place.belief), expert.do[place.state, branch.action]
    ahead, factor = blend(belief, 1e-4, action.forward) + 1e-20, 1.0
    if expert.speaker[place.state, branch.action] != NONE:
        factor = _stated(advised, index, belief, ahead)
    for kind in range(len(advised.unmet)):
        if advised.unmet[kind] and expert.see[after, kind] != expert.see[advised.idle, kind]:
            chance = factor * UNMET * total(belief * row(action.doubt))
            _arrive(advised, index, expert.see[after, kind], ahead, chance)
            factor -= chance
    branch.value += factor * total(belief * step_gain(core, action))
    for sign in range(core.signs):
        weights = ahead * row(core.shows, sign) + 1e-20
        kind = kind_of(expert, core.observation[core.sign_symbol[sign]])
        if factor * total(weights) > 1e-4:
            _arrive(advised, index, expert.see[after, kind], weights, factor * total(weights))


@inner
def _back_up(advised: Advised, branches: int) -> None:
    """Settle the places, last first. A place's branches are consecutive."""
    discount, index = advised.mind.core[0].discount, branches - 1
    for at in range(advised.place_count - 1, -1, -1):
        place = advised.places[at]
        # Some move that no rule speaks of is taken to be nearly as good as the model's plan.
        place.value = place.planned - (1 - discount) * abs(place.planned)
        place.promise, place.rule_set = 0.0, NONE
        if index < 0 or advised.branches[index].place != at:
            place.value = place.planned
        while index >= 0 and advised.branches[index].place == at:
            branch = advised.branches[index]
            if branch.value > place.value:
                place.value, place.promise = branch.value, branch.promise
                place.rule_set = branch.rule_set
            index -= 1
        advised.lift[place.state] = max(place.value - place.planned, 0.0)
        advised.reached[place.state] = 0.0
        if at:
            branch = advised.branches[place.branch]
            branch.value += place.chance * discount * place.value
            if place.chance * place.promise > branch.promise:
                branch.rule_set = place.rule_set
            branch.promise += place.chance * place.promise


@inner
def search(advised: Advised) -> None:
    """Fill the first branches, one for each move, with its value from the present belief."""
    core, expert, root = advised.mind.core[0], advised.expert, advised.places[0]
    for kind in range(len(advised.unmet)):
        advised.unmet[kind] = 1.0
    for sign in range(core.signs):
        advised.unmet[kind_of(expert, core.observation[core.sign_symbol[sign]])] = 0.0
    put(row(core.belief), root.belief)
    root.planned = total(row(core.belief) * row(core.plan, best_plan(core, row(core.belief))))
    root.state, root.reach, advised.place_count = advised.state, 1.0, 1
    at, branches = 0, 0
    while at < advised.place_count:
        state = advised.places[at].state
        for action in range(core.moves):
            is_wanted = at == 0 or expert.do[state, action] != advised.idle
            if is_wanted and branches < len(advised.branches):
                branch = advised.branches[branches]
                branch.place, branch.action, branch.rule_set = at, action, NONE
                branch.value = branch.promise = 0.0
                _expand(advised, branches)
                branches += 1
        at += 1
    _back_up(advised, branches)
