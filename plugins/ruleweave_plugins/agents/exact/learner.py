"""The learner's step: take in an output, and choose the next input."""

import numpy as np

from ruleweave.agents.observations import CUT, GOAL
from ruleweave.compiled import Int64s, jit, struct
from ruleweave_plugins.agents.exact import counterexamples, review, rivals, tester
from ruleweave_plugins.agents.exact.hypothesis import FAR, Hypothesis, assess, set_output, value
from ruleweave_plugins.agents.exact.rivals import Rivals
from ruleweave_plugins.agents.exact.tester import Plan
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN, Tree, add, are_apart, child, path_to

RESTART = -2


@struct
class Learner:
    tree: Tree
    hypothesis: Hypothesis
    rivals: Rivals
    plan: Plan
    stats: Int64s
    node: int = ROOT
    state: int = 0  # NONE if the hypothesis has lost track
    before: int = 0  # the number of the last transition
    counterexample: int = NONE  # a node whose output the hypothesis gets wrong
    steps: int = 0
    reviewed_at: int = 0
    refuted_at: int = 0
    purpose: int = 0


@jit
def begin(learner: Learner) -> None:
    plan = learner.plan
    learner.node, learner.state, learner.before = ROOT, 0, 0
    learner.rivals.size = plan.scripted = plan.wander = 0
    plan.must_check = False
    plan.horizon = learner.hypothesis.tune[21] * 10 ** plan.rng.random()


@jit
def _explain(learner: Learner, action: int, output: int) -> int:
    """Adopt a rival that predicted an output, and give the state that it was in; or NONE."""
    hypothesis, nodes = learner.hypothesis, learner.tree.nodes
    index = rivals.explanation(learner.rivals, hypothesis, action, output)
    if index == NONE or learner.counterexample != NONE:
        return NONE
    rival = learner.rivals.items[index]
    source, taken, target = rival["source"], rival["input"], rival["target"]
    above, other = hypothesis.states[source]["node"], hypothesis.states[target]["node"]
    frontier = NONE if above == NONE else child(nodes, above, taken)
    if frontier != NONE and other != NONE and are_apart(nodes, frontier, other):
        return NONE
    own = hypothesis.transitions[source, taken]
    hypothesis.ruled_out[source, taken, own["target"]] = hypothesis.is_changed = True
    own["target"] = target
    assess(hypothesis, source, taken)
    value(hypothesis, source, taken)
    return int(rival["state"])


@jit
def record(learner: Learner, action: int, output: int) -> None:
    tree, hypothesis, plan = learner.tree, learner.hypothesis, learner.plan
    node = child(tree.nodes, learner.node, action)
    learner.node = add(tree, learner.node, action, output) if node == NONE else node
    state = learner.state
    if state == NONE:
        return
    own = hypothesis.transitions[state, action]
    is_new = own["output"] == UNKNOWN
    if not is_new and own["output"] != output:
        learner.refuted_at = learner.steps
        plan.scripted = plan.wander = 0
        plan.must_check = False
        explained = _explain(learner, action, output)
        if explained == NONE and own["is_seen"]:
            learner.state, learner.counterexample = NONE, learner.node
            return
        is_new = explained == NONE
        state = state if is_new else explained
        own = hypothesis.transitions[state, action]
    if is_new:
        learner.refuted_at = learner.steps
        set_output(hypothesis, state, action, output, output < 0)
    elif not own["is_seen"]:
        own["is_seen"] = True
        value(hypothesis, state, action)
    if learner.rivals.size:
        rivals.advance(learner.rivals, hypothesis, state, action, is_new)
    if own["doubt"] > 0:
        rivals.add_rivals(learner.rivals, hypothesis, state, action)
    learner.state, learner.before = own["target"], 1 + state * hypothesis.transitions.shape[1] + action


@jit
def _repair(learner: Learner) -> None:
    """Mend the hypothesis where the tree shows how; else script the query that will show it."""
    hypothesis, nodes, plan = learner.hypothesis, learner.tree.nodes, learner.plan
    path = path_to(nodes, learner.counterexample)
    states, last = counterexamples.fold_path(hypothesis, nodes, path)
    if last == NONE:
        learner.counterexample = NONE
        return
    learner.refuted_at = learner.steps
    path, first = path[: last + 1], 1
    for depth in range(last):
        counterexamples.bind(hypothesis, nodes, states[depth])
    while first < last and hypothesis.states[states[first]]["node"] == path[first]:
        first += 1
    if first == last:
        output = nodes[path[last]]["output"]
        set_output(hypothesis, states[last - 1], nodes[path[last]]["input"], output, output < 0)
        return
    good = last
    for depth in range(last - 1, first - 1, -1):
        start = hypothesis.states[states[depth]]["node"]
        node, errs = counterexamples.replay(nodes, start, path, depth, hypothesis, states[depth])
        if errs:
            learner.counterexample = node
            return
        good = good if node == NONE else depth
    if good == first:
        counterexamples.retarget(hypothesis, nodes, states[first - 1], path[first])
        return
    split = max(last - max(2 * (last - good), 2), (first + good - 1) // 2)
    split = first if last - first <= hypothesis.tune[22] else split
    for depth in range(last, split, -1):
        tester.push(plan, nodes[path[depth]]["input"])
    tester.push_access(plan, hypothesis, states[split])


@jit
def _review(learner: Learner) -> None:
    hypothesis, nodes = learner.hypothesis, learner.tree.nodes[: learner.tree.size]
    hypothesis.is_changed, learner.reviewed_at = False, learner.steps
    review.find_access(hypothesis)
    states, learner.counterexample = review.fold(hypothesis, nodes)
    if learner.counterexample == NONE:
        review.rule_out(hypothesis, nodes, states)
        review.compare_states(hypothesis)
        review.reassess(hypothesis)
    else:
        hypothesis.is_changed = True


@jit
def _test(learner: Learner) -> int:
    hypothesis, plan, state = learner.hypothesis, learner.plan, learner.state
    depth, tune = learner.tree.nodes[learner.node]["depth"], hypothesis.tune
    if plan.wander:
        learner.purpose = 4
        action = tester.wander(plan, hypothesis, state, learner.before)
        if action != NONE and hypothesis.states[state]["is_sink"]:
            plan.wander = 0
        if action != NONE:
            return action
    if plan.must_check:
        plan.must_check = False
        for _ in range(int(tune[25])):
            other = int(plan.rng.random() * hypothesis.size)
            if other != state and not hypothesis.states[state]["is_sink"]:
                rivals.add_rival(learner.rivals, NONE, NONE, other, tune[26] * plan.rng.random())
        if hypothesis.states[state]["is_sink"] and hypothesis.size > 1:
            rivals.add_rival(learner.rivals, NONE, NONE, (learner.before - 1) // hypothesis.transitions.shape[1], tune[26])
    ways = tester.distances(hypothesis, state, FAR)
    goal, restarts, rate = tester.best_test(hypothesis, ways, 1 + depth / plan.horizon, int(depth > 0), FAR)
    if learner.rivals.size:
        action, gain = rivals.separator(learner.rivals, hypothesis, state)
        if gain > rate * tune[27] and depth < 20 * plan.horizon:
            learner.purpose = 5
            return action
    if restarts and depth:
        return RESTART
    tester.begin_test(plan, hypothesis, goal)
    learner.purpose = 3 if plan.wander else 2 if hypothesis.transitions[goal, hypothesis.states[goal]["best"]]["is_seen"] else 1
    if restarts:
        tester.push_access(plan, hypothesis, goal)
    else:
        tester.push_way(plan, ways, goal)
    return NONE


@jit
def choose(learner: Learner) -> int:
    hypothesis, plan = learner.hypothesis, learner.plan
    action, reset = NONE, hypothesis.transitions.shape[1]
    learner.steps += 1
    if plan.scripted == 0:
        is_mended = learner.counterexample != NONE
        while plan.scripted == 0:
            if learner.counterexample != NONE:
                learner.purpose = 0
                _repair(learner)
                continue
            work = learner.tree.size + hypothesis.size * reset * (hypothesis.size + reset) // 8
            is_due = (learner.steps - learner.reviewed_at) * 200 >= work or work < 5000
            if not (hypothesis.is_changed and is_due and (is_mended or learner.node == ROOT)):
                break
            _review(learner)
        if plan.scripted and learner.node != ROOT:
            action = RESTART
        elif is_mended and not plan.scripted:
            nodes = learner.tree.nodes
            states, _ = counterexamples.fold_path(hypothesis, nodes, path_to(nodes, learner.node))
            learner.state, learner.rivals.size = states[-1], 0
    if action == NONE and plan.scripted == 0:
        action = RESTART if learner.state == NONE else _test(learner)
    learner.stats[learner.purpose] += 1
    if action == NONE:
        plan.scripted -= 1
        return int(plan.script[plan.scripted])
    return reset if action == RESTART else action
