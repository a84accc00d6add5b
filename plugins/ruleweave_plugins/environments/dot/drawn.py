"""Reading back a `digraph ruleweave`, whose edges are labelled with rules, as agents draw it."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import attrs

from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import GOAL, readings_of
from ruleweave.errors import InputError
from ruleweave.rules.parser import parse_lines
from ruleweave.rules.rule import ENDINGS, Rule, show_effect
from ruleweave_plugins.environments.dot.graph import Arrow, parse_graph
from ruleweave_plugins.environments.dot.labels import label_of
from ruleweave_toolkit.drawing import START
from ruleweave_toolkit.goals import check_goals

ROUNDING = 0.01
_HEAD = re.compile(r"\s*digraph\s+ruleweave\b")
_ESCAPE = re.compile(r"\\(.)")


def is_drawn(text: str) -> bool:
    """Whether the text of a DOT file is of this kind."""
    return bool(_HEAD.match(text))


def drawn_machine(
    text: str, path: Path, endings: Mapping[str, int], goal_states: Collection[str]
) -> Machine:
    """The machine. The outputs in `endings`, and the goal states, end a trip too."""
    graph = parse_graph(text, path)
    nodes = [node for node in graph.nodes if node != START and node not in ENDINGS]
    numbers = {node: number for number, node in enumerate(nodes)}
    names = [html.unescape(label_of(graph.nodes[node])) or node for node in nodes]
    check_goals("state", goal_states, [*nodes, *names], [*nodes, *names], path)
    goals = {node for node, name in zip(nodes, names, strict=True) if {node, name} & {*goal_states}}
    cells: dict[tuple[str, str | None], list[Edge]] = defaultdict(list)
    outputs = set(ENDINGS)
    for arrow in graph.arrows:
        for action, rule in _rules(arrow, path):
            target = ENDINGS[arrow.head] if arrow.head in ENDINGS else numbers[arrow.head]
            seen = () if isinstance(rule.effect, int) else rule.effect
            if action is not None and target >= 0:
                outputs.add(output := seen[0][1] if len(seen) == 1 else show_effect(seen))
                target = GOAL if arrow.head in goals else endings.get(output, target)
            edge = Edge(target, seen, float(rule.probability), rule.reward or 0.0)
            cells[arrow.tail, action].append(edge)
    check_goals("output", endings, outputs, sorted(outputs), path)
    actions = list(dict.fromkeys(action for _, action in cells if action is not None))
    if not (actions and cells[START, None]):
        raise InputError(f"a drawing needs an edge from {START}, and one with an action", path)
    edges = {
        (state, index): _scaled(cells.get((node, action)) or [_undefined(state)], node, path)
        for node, state in numbers.items()
        for index, action in enumerate(actions)
    }
    start = _scaled(cells[START, None], START, path)
    return Machine.from_edges(path.stem, names, actions, start, edges)


def _rules(arrow: Arrow, path: Path) -> Iterator[tuple[str | None, Rule]]:
    """The rules on an edge, each with its action, which is None on an edge from the start."""
    text = _ESCAPE.sub(lambda match: "\n" if match[1] in "nlr" else match[1], arrow.label)
    try:
        rules = parse_lines(text.replace("&amp;", "&"))
    except InputError as error:
        raise InputError(f"in this label, {error.cause}", path, arrow.line) from None
    for rule in rules:
        actions = [episode.action for episode in rule.cause.episodes if episode.action]
        ending = rule.effect if isinstance(rule.effect, int) else None
        is_placed = arrow.tail not in ENDINGS and arrow.head != START
        is_shaped = len(actions) == len(rule.cause.episodes) == (0 if arrow.tail == START else 1)
        if not (is_placed and is_shaped and ending == ENDINGS.get(arrow.head)):
            cause = "expected `action -> output`, with G and FAIL on the edges into those nodes"
            raise InputError(cause, path, arrow.line)
        yield actions[0] if actions else None, rule


def _undefined(state: int) -> Edge:
    return Edge(state, readings_of("undefined"))


def _scaled(edges: list[Edge], node: str, path: Path) -> list[Edge]:
    total = sum(edge.probability for edge in edges)
    if abs(total - 1) > ROUNDING:
        raise InputError(f"the probabilities of an action in {node} sum to {total:g}, not 1", path)
    return [attrs.evolve(edge, probability=edge.probability / total) for edge in edges]
