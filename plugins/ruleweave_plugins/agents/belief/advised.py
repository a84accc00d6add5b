"""A step of the agent while it has an expert's rules. It is compiled only if it gets some."""

import math

from ruleweave.agents.observations import CUT, FAILURE
from ruleweave.compiled import jit
from ruleweave_plugins.agents.belief import scout
from ruleweave_plugins.agents.belief.lookahead import Advised, kind_of, model_chance, search
from ruleweave_plugins.agents.belief.memory import ADVISED, PLANNED, RANDOM
from ruleweave_plugins.agents.belief.rows import blend, inner, larger, put, row
from ruleweave_plugins.agents.belief.steps import choose, finish, is_overdue, perceive, take
from ruleweave_toolkit.counted.expert import NONE, TRIP_START

FIRST_EVIDENCE = 2.0  # log odds for a weighted rule set, before it is tested
LEAST_EVIDENCE, MOST_EVIDENCE = -12.0, 6.0  # bounded, so that a change can be noticed
SURE_PROMISE, LEAST_PROMISE = 0.5, 0.002  # for which the scout gives way: always, and once


@inner
def _judge(advised: Advised, outcome: int) -> None:
    """Weigh the rule set that spoke for the last action against the model."""
    mind, expert, core = advised.mind, advised.expert, advised.mind.core[0]
    speaker = expert.speaker[advised.state, core.last_action]
    if speaker == NONE or outcome == CUT or expert.weight[speaker] == 0 or not core.learning:
        return
    belief, weight, tested = row(core.belief), expert.weight[speaker], advised.sets[speaker]
    ahead = blend(belief, 0.0, mind.actions[core.last_action].forward)
    claimed, modelled, is_stated = 1.0, 1.0, False
    for line in range(expert.offsets[speaker], expert.offsets[speaker + 1]):
        chance = model_chance(mind, core.last_action, belief, ahead, expert.effects[line])
        if expert.effects[line] == outcome:
            claimed, modelled, is_stated = expert.probability[line], chance, True
        elif not is_stated:
            claimed, modelled = claimed - expert.probability[line], modelled - chance
    slack = 0.25 / (weight + 1)  # even a true rule may be slipped past
    evidence = tested.evidence + math.log(
        (max(claimed, 0.0) + slack) / (max(modelled, 0.0) + slack)
    )
    tested.evidence = min(max(evidence, LEAST_EVIDENCE), MOST_EVIDENCE)
    tested.matches += 1
    tested.trust = weight / (weight + tested.matches) / (1 + math.exp(-tested.evidence))


@inner
def _is_barred(advised: Advised, action: int) -> bool:
    """Whether a trusted rule says that the action fails."""
    expert, speaker = advised.expert, advised.expert.speaker[advised.state, action]
    failing = 0.0
    if speaker != NONE:
        for line in range(expert.offsets[speaker], expert.offsets[speaker + 1]):
            failing += expert.probability[line] * (expert.effects[line] == FAILURE)
        failing *= advised.sets[speaker].trust
    return failing > 0.8


@inner
def _is_test(advised: Advised, action: int) -> bool:
    """Whether to risk a barred action; else a false weighted rule could hide the goal for good."""
    expert, core = advised.expert, advised.mind.core[0]
    is_lost = core.learning and core.reason == RANDOM and is_overdue(core)
    return bool(is_lost and expert.weight[expert.speaker[advised.state, action]] > 0)


@inner
def _revalue(advised: Advised) -> int:
    """Set each move's worth by the search, and return the best action."""
    core, actions, chosen = advised.mind.core[0], advised.mind.actions, 0
    search(advised)
    for index in range(len(actions)):
        action, speaker = actions[index], advised.expert.speaker[advised.state, index]
        if index < core.moves:
            action.worth = advised.branches[index].value - _is_barred(advised, index)
        if speaker != NONE:  # what a rule has settled should not go on luring the plans
            told = row(core.belief) * (8 * advised.sets[speaker].trust)
            put(larger(row(action.told), told), action.told)
        if action.worth > actions[chosen].worth:
            chosen = index
    return chosen


@jit(allocates=False)
def act(advised: Advised, observation: int, reward: float) -> int:
    mind, expert, core = advised.mind, advised.expert, advised.mind.core[0]
    before = TRIP_START
    if core.trip_steps:
        _judge(advised, observation)
        before = expert.do[advised.state, core.last_action]
    advised.state = expert.see[before, kind_of(expert, observation)]
    perceive(mind, observation, reward)
    planned = _revalue(advised)
    if core.scouting and planned < core.moves:
        promise = advised.branches[planned].promise
        is_guess = promise > LEAST_PROMISE and scout.is_novel(core, mind.actions, planned)
        if is_guess or promise > SURE_PROMISE:
            core.reason, core.scripted = ADVISED, 0
            return take(core, planned)
    for _ in range(len(mind.actions)):
        action = choose(core, mind.actions, planned, mind.rng)
        if not _is_barred(advised, action) or _is_test(advised, action):
            return take(core, action)
        if core.scouting:
            scout.note(core, mind.actions, action, scout.BARRED)
    core.reason, core.scripted = PLANNED, 0
    return take(core, planned)


@jit(allocates=False)
def end(advised: Advised, ending: int, reward: float) -> None:
    if advised.mind.core[0].trip_steps:
        _judge(advised, ending)
    finish(advised.mind, ending, reward)
