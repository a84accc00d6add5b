"""Looking for a shorter trace to an output than the tree has."""

from ruleweave.compiled import jit
from ruleweave_plugins.agents.exact.hypothesis import FAR, Hypothesis, is_final
from ruleweave_plugins.agents.exact.tester import (
    DISTANCE,
    Plan,
    find_ways,
    push,
    push_path,
    push_way,
)
from ruleweave_plugins.agents.exact.tree import NONE, ROOT, UNKNOWN, Tree, child, path_to


@jit(allocates=False)
def script_shortcut(plan: Plan, hypothesis: Hypothesis, tree: Tree, first: int, end: int) -> bool:
    """Script a trace that is shorter by the hypothesis, to an output from `first` up to `end`."""
    find_ways(plan, hypothesis, 0, FAR)
    ways, shallowest = plan.ways, tree.shallowest
    for state in range(hypothesis.size):
        for action in range(hypothesis.transitions.shape[1]):
            own = hypothesis.transitions[state, action]
            if first <= own.output < min(end, len(shallowest) + UNKNOWN) and own.trust < 1:
                known = tree.nodes[shallowest[own.output - UNKNOWN]].depth
                if ways[state, DISTANCE] + 1 < known:
                    push(plan, action)
                    push_way(plan, state)
                    return True
    return False


@jit
def script_cut(plan: Plan, hypothesis: Hypothesis, tree: Tree, first: int, end: int) -> bool:
    """Script the trace to such an output with one step left out, if that has not been tried."""
    nodes = tree.nodes
    for index in range(first - UNKNOWN, min(end - UNKNOWN, len(tree.shallowest))):
        path = path_to(nodes, tree.shallowest[index])
        for cut in range(1, len(path) - 1):
            node = path[cut - 1]
            for depth in range(cut + 1, len(path)):
                if node != NONE and (node == ROOT or not is_final(hypothesis, nodes[node].output)):
                    node = child(nodes, node, nodes[path[depth]].input)
            if node == NONE:
                push_path(plan, nodes, path, cut + 1, len(path))
                push_path(plan, nodes, path, 1, cut)
                return True
    return False
