"""The state machine that a DOT graph stands for."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import attrs

from ruleweave.errors import InputError
from ruleweave.files import read_text
from ruleweave_plugins.environments.dot.graph import Graph, parse_graph
from ruleweave_plugins.environments.dot.labels import is_record, label_of, read_edges, read_states

MAX_DOT_BYTES = 20_000_000
_ROUNDING = 0.005  # AALpy writes probabilities to two places


class Transition(NamedTuple):
    """One way that an input can go. The output is None in a model that shows nothing."""

    target: str
    output: str | None
    probability: float


@attrs.frozen(slots=False)
class Model:
    """A Mealy or Moore machine, perhaps partial, non-deterministic or stochastic."""

    states: dict[str, str]
    """Each state's node, and the name that its label gives it."""
    starts: dict[str, str | None]
    """The start states, and what each shows."""
    transitions: dict[tuple[str, str], list[Transition]]
    """By state and input."""

    @cached_property
    def inputs(self) -> list[str]:
        """Sorted, so that the order of a file's lines changes no run."""
        return sorted({name for _, name in self.transitions})

    @cached_property
    def outputs(self) -> set[str]:
        """All that an input can give."""
        ways = (way for ways in self.transitions.values() for way in ways)
        return {way.output for way in ways if way.output is not None}

    def reachable(self) -> list[Transition]:
        """The transitions that some trip can take."""
        leaving: dict[str, list[Transition]] = defaultdict(list)
        for (state, _), ways in self.transitions.items():
            leaving[state] += ways
        found = [way for state in self.starts for way in leaving.pop(state, ())]
        for way in found:
            found += leaving.pop(way.target, ())
        return found


def read_model(path: Path) -> Model:
    """The model in a DOT file."""
    graph = parse_graph(read_text(path, MAX_DOT_BYTES), path)
    try:
        return _model(graph)
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None


def _model(graph: Graph) -> Model:
    markers = _markers(graph)
    arrows = [a for a in graph.arrows if a.tail not in markers and a.head not in markers]
    if not arrows:
        raise InputError("the graph has no transitions")
    nodes = {node: attributes for node, attributes in graph.nodes.items() if node not in markers}
    meanings = read_edges(arrows, all(map(is_record, nodes.values())))
    states: dict[str, tuple[str, str | None]]
    if meanings[0][0].output is None:
        states = read_states(nodes, is_mdp=meanings[0][0].probability is not None)
    else:
        states = {node: (label_of(attributes) or node, None) for node, attributes in nodes.items()}
    cells = defaultdict(list)
    for (tail, head, _, _), each in zip(arrows, meanings, strict=True):
        for name, output, chance in each:
            shown = states[head][1] if output is None else output
            cells[tail, name].append(Transition(head, shown, 1.0 if chance is None else chance))
    lines = (
        (a.tail, m.input, a.line) for a, each in zip(arrows, meanings, strict=True) for m in each
    )
    for cell, ways in cells.items():
        if len(ways) > 1 or ways[0].probability != 1:
            is_stated = meanings[0][0].probability is not None
            cells[cell] = _scaled(ways, cell, lines) if is_stated else _equally_likely(ways)
    names = {node: name for node, (name, _) in states.items()}
    return Model(names, {node: states[node][1] for node in _starts(graph, markers)}, dict(cells))


def _markers(graph: Graph) -> set[str]:
    """The nodes that are no states: they only point to the start."""
    heads = {arrow.head for arrow in graph.arrows}
    labelled = {arrow.tail for arrow in graph.arrows if arrow.label}
    unseen = {
        node
        for node, each in graph.nodes.items()
        if each.get("shape") == "point" or each.get("style", "").startswith("invis")
    }
    pointing = {arrow.tail for arrow in graph.arrows} - heads - (labelled - unseen)
    return pointing | {node for node in graph.nodes if node.startswith("__start")}


def _starts(graph: Graph, markers: set[str]) -> list[str]:
    """Where a marker points. Older tools colour the start red, or just write it first."""
    states = {node: each for node, each in graph.nodes.items() if node not in markers}
    tails = {arrow.tail for arrow in graph.arrows}
    return (
        [arrow.head for arrow in graph.arrows if arrow.tail in markers and arrow.head in states]
        or [node for node, each in states.items() if each.get("initial", "").lower() == "true"]
        or [node for node, each in states.items() if each.get("color") == "red"][:1]
        or [node for node in states if node in tails][:1]
    )


def _equally_likely(ways: list[Transition]) -> list[Transition]:
    different = dict.fromkeys(ways)
    return [way._replace(probability=1 / len(different)) for way in different]


def _scaled(
    ways: list[Transition], cell: tuple[str, str], lines: Iterable[tuple[str, str, int | None]]
) -> list[Transition]:
    total = sum(way.probability for way in ways)
    if total == 0 or abs(total - 1) > _ROUNDING * (len(ways) + 1):
        cause = f"the probabilities of {cell[1]!r} in state {cell[0]!r} sum to {total:g}, not 1"
        raise InputError(cause, line=next(line for *at, line in lines if tuple(at) == cell))
    return [way._replace(probability=way.probability / total) for way in ways if way.probability]
