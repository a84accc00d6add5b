"""The learner's two halves: taking in an output, and choosing the next input."""

import numpy as np

from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.compiled import Flags, Int64s, jit, struct
from ruleweave_plugins.agents.exact import advice, review, rivals, tester, traces
from ruleweave_plugins.agents.exact.advice import ANY, DONE, Advice
from ruleweave_plugins.agents.exact.counterexamples import FULL, fold_path, repair
from ruleweave_plugins.agents.exact.hypothesis import (
    FAR,
    MAX_STATES,
    Hypothesis,
    is_final,
    new_hypothesis,
    set_output,
    value,
)
from ruleweave_plugins.agents.exact.rivals import RIVAL, Rivals
from ruleweave_plugins.agents.exact.tester import (
    ADVICE,
    EXPLOIT,
    REPAIR,
    RESTART,
    SHORTEN,
    Plan,
)
from ruleweave_plugins.agents.exact.tree import (
    NONE,
    ROOT,
    UNKNOWN,
    Tree,
    add,
    child,
    new_tree,
    path_to,
)

REVIEW_WORK = 200  # the nodes that reviews may visit for each step, once there are many
FEW_NODES = 5000
STRANGERS = 3  # so many suggest replies with ids in them, and the last trace is repeated
ADVICE_SHARE = 0.3  # of the steps, for trying routes from each state
SHORTEN_SHARE = 0.03  # of the steps, for shortening the traces to outputs other than the goal
PERSEVERANCE = 10  # steps for each transition, spent on looking for a shorter way to the goal


@struct
class Learner:
    tree: Tree
    hypothesis: Hypothesis
    rivals: Rivals
    plan: Plan
    advice: Advice
    spent: Int64s  # the steps taken for each purpose
    seeks_goal: bool
    node: int = ROOT
    state: int = 0  # NONE if the hypothesis has lost track
    counterexample: int = NONE  # a node whose output the hypothesis gets wrong
    strangers: int = 0  # how many wrong predictions in a row met an output never seen before
    steps: int = 0
    reviewed_at: int = 0
    changed_at: int = 0  # the last step that the hypothesis did not predict
    improved_at: int = 0  # the step that found the shortest way to the goal


def new_learner(inputs: int, told: Advice, errors: Flags, seeks_goal: bool, seed: int) -> Learner:
    """A learner that has seen nothing. All that it does follows from the seed and the outputs."""
    plan = tester.new_plan(seed)
    followed, spent = Rivals(np.zeros(2 * MAX_STATES, RIVAL)), np.zeros(EXPLOIT + 1, np.int64)
    return Learner(
        new_tree(), new_hypothesis(inputs, errors), followed, plan, told, spent, seeks_goal
    )


@jit(allocates=False)
def begin(learner: Learner) -> None:
    """A trip begins."""
    plan = learner.plan
    learner.node, learner.state, learner.advice.route = ROOT, 0, NONE
    learner.rivals.size = plan.before = 0
    tester.drop(plan)
    plan.horizon = tester.HORIZON * 10.0 ** plan.rng.random()


@jit(allocates=False)
def record(learner: Learner, action: int, output: int) -> bool:
    """Take in an input's output. False if the same trace gave another before."""
    tree, hypothesis, above = learner.tree, learner.hypothesis, learner.node
    node = child(tree.nodes, above, action)
    index = output - UNKNOWN
    is_stranger = index >= len(tree.shallowest) or tree.shallowest[index] == ROOT
    if node == NONE:
        node = add(tree, above, action, output)
        if output == GOAL and tree.shallowest[GOAL - UNKNOWN] == node:
            learner.improved_at = learner.steps
    elif tree.nodes[node].output != output:
        return False
    learner.node, last = node, tree.nodes[above].output
    if is_final(hypothesis, last) and output != learner.advice.sequels[last]:
        review.forget_error(hypothesis, last)
        learner.changed_at = learner.steps
    if is_final(hypothesis, output) and learner.plan.purpose == SHORTEN:
        tester.drop(learner.plan)
    if learner.state != NONE:
        learner.state = _step(learner, learner.state, action, output)
    if learner.counterexample == node:
        learner.strangers = learner.strangers + 1 if is_stranger else 0
    return True


@jit(allocates=False)
def _step(learner: Learner, state: int, action: int, output: int) -> int:
    """Check the hypothesis against an output, and give the next state."""
    hypothesis, plan = learner.hypothesis, learner.plan
    own = hypothesis.transitions[state, action]
    if own.output != UNKNOWN and own.output != output:
        learner.changed_at, adopted = learner.steps, NONE
        if plan.purpose != ADVICE and plan.purpose != EXPLOIT:
            tester.drop(plan)
        if learner.counterexample == NONE:
            adopted = rivals.adopt(learner.rivals, hypothesis, learner.tree.nodes, action, output)
        if adopted != NONE:
            state, own = adopted, hypothesis.transitions[adopted, action]
        elif own.is_seen:
            learner.counterexample = learner.node
            return NONE
    is_new = own.output != output
    if is_new:
        learner.changed_at = learner.steps
        set_output(hypothesis, state, action, output)
    elif not own.is_seen:
        own.is_seen, own.tries = True, 0
        value(hypothesis, state, action)
    rivals.advance(learner.rivals, hypothesis, state, action, is_new)
    if own.doubt > 0:
        rivals.add_rivals(learner.rivals, hypothesis, state, action)
    plan.before = 1 + state * hypothesis.transitions.shape[1] + action
    return int(own.target)


@jit(inline="always")
def _mend(learner: Learner) -> None:
    """Work on counterexamples until none is left, or a query is scripted."""
    hypothesis, plan, nodes = learner.hypothesis, learner.plan, learner.tree.nodes
    size, inputs, is_mended = learner.tree.size, hypothesis.transitions.shape[1], False
    if learner.strangers >= STRANGERS and learner.counterexample > ROOT:
        path, plan.purpose = path_to(nodes, learner.counterexample), REPAIR
        tester.push_path(plan, nodes, path, 1, len(path))
    while plan.scripted == 0 and learner.counterexample != FULL:
        if learner.counterexample != NONE:
            plan.purpose, learner.changed_at, is_mended = REPAIR, learner.steps, True
            learner.counterexample = repair(hypothesis, nodes, plan, learner.counterexample)
            continue
        work = size + hypothesis.size * inputs * (hypothesis.size + inputs) // 8
        is_due = work <= max(FEW_NODES, REVIEW_WORK * (learner.steps - learner.reviewed_at))
        if not (hypothesis.is_changed and is_due and (is_mended or learner.node == ROOT)):
            break
        learner.reviewed_at, learner.tree.has_new_trace = learner.steps, True
        learner.counterexample = review.review(hypothesis, nodes[:size], work > FEW_NODES)
    if is_mended:
        learner.state = fold_path(hypothesis, nodes, path_to(nodes, learner.node))[0][-1]
        learner.rivals.size = 0


@jit(inline="always")
def _plan_trip(learner: Learner) -> None:
    """At a trip's start, script a shorter trace, the way to the goal or a route, if one is due."""
    plan, tree, hypothesis, spent = learner.plan, learner.tree, learner.hypothesis, learner.spent
    goal = tree.shallowest[GOAL - UNKNOWN] if learner.seeks_goal else ROOT
    if tree.has_new_trace and (goal != ROOT or spent[SHORTEN] < SHORTEN_SHARE * learner.steps):
        first, end = (FAILURE, FAR) if goal == ROOT else (GOAL, GOAL + 1)
        tree.has_new_trace = traces.script_shortcut(
            plan, hypothesis, tree, first, end
        ) or traces.script_cut(plan, hypothesis, tree, first, end)
        plan.purpose = SHORTEN
    if plan.scripted == 0 and spent[ADVICE] <= ADVICE_SHARE * learner.steps and goal == ROOT:
        state = advice.offer(learner.advice, hypothesis, tree.nodes)
        if state != NONE:
            tester.push_access(plan, hypothesis, state)
            plan.purpose = ADVICE


@jit(allocates=False)
def _exploits(learner: Learner) -> bool:
    """Whether this trip goes to the goal: half of the steps do, and all once the search is over."""
    hypothesis, tree = learner.hypothesis, learner.tree
    goal = tree.shallowest[GOAL - UNKNOWN]
    if goal == ROOT or not learner.seeks_goal:
        return False
    search = learner.improved_at + PERSEVERANCE * hypothesis.size * hypothesis.transitions.shape[1]
    since = learner.steps - learner.improved_at
    is_over = since > 2 * search or tree.nodes[goal].depth == 1
    return bool(is_over or (not tree.has_new_trace and 2 * learner.spent[EXPLOIT] < since))


@jit(inline="always")
def _propose(learner: Learner) -> int:
    """An input, RESTART, or NONE for the script's next input."""
    plan, told, hypothesis = learner.plan, learner.advice, learner.hypothesis
    nodes = learner.tree.nodes
    node, goal = learner.node, learner.tree.shallowest[GOAL - UNKNOWN]
    if node == ROOT and _exploits(learner):
        path, plan.purpose = path_to(nodes, goal), EXPLOIT
        tester.push_path(plan, nodes, path, 1, len(path))
        return NONE
    inputs, episode = hypothesis.transitions.shape[1], advice.follow(told, nodes, node)
    if episode != NONE:
        plan.purpose, action = ADVICE, told.episodes[episode, DONE]
        return int(plan.rng.random() * inputs) if action == ANY else int(action)
    last = nodes[node].output
    if node != ROOT and is_final(hypothesis, last):
        if advice.doubts(told, last, inputs, plan.rng.random()):
            return int(plan.rng.random() * inputs)
        return RESTART
    _mend(learner)
    if node == ROOT and plan.scripted == 0:
        _plan_trip(learner)
    if plan.scripted:
        return NONE if node == ROOT else RESTART
    if learner.state == NONE:
        return RESTART
    deepest = nodes[goal].depth - 2 if learner.seeks_goal and goal != ROOT else FAR - 1
    return tester.test(plan, hypothesis, learner.rivals, learner.state, nodes[node].depth, deepest)


@jit(inline="always")
def choose(learner: Learner) -> int:
    """The next input, or the reset."""
    plan, hypothesis = learner.plan, learner.hypothesis
    reset = hypothesis.transitions.shape[1]
    for _ in range(reset + 1):
        action = NONE if plan.scripted else _propose(learner)
        if action == NONE:
            plan.scripted -= 1
            action = plan.script[plan.scripted]
        if action == RESTART:
            break
        trust = advice.ban(learner.advice, learner.tree.nodes, learner.node, action)
        if trust > 0 and learner.state != NONE:
            own = hypothesis.transitions[learner.state, action]
            if own.trust < trust and (trust == 1 or not own.is_seen):
                own.trust, trust = trust, 1.0  # and choose again, knowing this
                value(hypothesis, learner.state, action)
        if trust < 1:
            learner.spent[plan.purpose] += 1
            return action
        abandon(learner)
    return int(reset)


@jit(allocates=False)
def abandon(learner: Learner) -> None:
    """Give up a plan that cannot be played, so that it is not made again at once."""
    tester.drop(learner.plan)
    learner.advice.route = NONE
    if learner.plan.purpose == REPAIR:
        learner.counterexample, learner.hypothesis.is_changed = NONE, False
    elif learner.plan.purpose == SHORTEN:
        learner.tree.has_new_trace = False
    elif learner.plan.purpose == EXPLOIT:
        learner.tree.shallowest[GOAL - UNKNOWN] = ROOT
