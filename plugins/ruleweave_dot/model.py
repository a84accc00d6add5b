"""The state machine that a DOT graph stands for."""

from collections import defaultdict
from pathlib import Path

import attrs

from ruleweave.errors import InputError
from ruleweave.files import read_text
from ruleweave_dot.graph import Graph, parse_graph
from ruleweave_dot.labels import Transition, is_record, label_of, read_states, read_transitions

MAX_DOT_BYTES = 20_000_000
_ROUNDING = 0.005  # AALpy writes probabilities to two places


@attrs.frozen
class Model:
    """A Mealy or Moore machine, perhaps partial, non-deterministic or stochastic."""

    states: dict[str, str]
    """Each state's node, and the name that its label gives it."""
    starts: dict[str, str | None]
    """The start states, and what each shows."""
    transitions: dict[tuple[str, str], list[Transition]]
    """By state and input. Each has its probability, and its output unless it shows nothing."""

    @property
    def inputs(self) -> list[str]:
        """Sorted, so that the order of a file's lines changes no run."""
        return sorted({name for _, name in self.transitions})

    @property
    def outputs(self) -> set[str]:
        shown = {way.output for ways in self.transitions.values() for way in ways}
        return {output for output in (*shown, *self.starts.values()) if output is not None}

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
    arrows = [arrow for arrow in graph.arrows if not markers & {arrow.tail, arrow.head}]
    if not arrows:
        raise InputError("the graph has no transitions")
    nodes = {node: attributes for node, attributes in graph.nodes.items() if node not in markers}
    ways = read_transitions(arrows, all(map(is_record, nodes.values())))
    states: dict[str, tuple[str, str | None]]
    if ways[0].output is None:
        states = read_states(nodes, is_mdp=ways[0].probability is not None)
        ways = [attrs.evolve(way, output=states[way.target][1]) for way in ways]
    else:
        states = {node: (label_of(attributes) or node, None) for node, attributes in nodes.items()}
    cells = defaultdict(list)
    for way in ways:
        cells[way.source, way.input].append(way)
    return Model(
        {node: name for node, (name, _) in states.items()},
        {node: states[node][1] for node in _starts(graph, markers)},
        {cell: _distribution(ways) for cell, ways in cells.items()},
    )


def _markers(graph: Graph) -> set[str]:
    """The nodes that are no states: they only point to the start."""
    heads = {arrow.head for arrow in graph.arrows}
    labelled = {arrow.tail for arrow in graph.arrows if arrow.attributes.get("label")}
    pointing = {arrow.tail for arrow in graph.arrows} - heads - labelled
    return pointing | {node for node in graph.nodes if node.startswith("__start")}


def _starts(graph: Graph, markers: set[str]) -> list[str]:
    """Where a marker points. Older tools colour the start red, or just write it first."""
    states = {node: each for node, each in graph.nodes.items() if node not in markers}
    return (
        [arrow.head for arrow in graph.arrows if arrow.tail in markers and arrow.head in states]
        or [node for node, each in states.items() if each.get("initial", "").lower() == "true"]
        or [node for node, each in states.items() if each.get("color") == "red"][:1]
        or list(states)[:1]
    )


def _distribution(ways: list[Transition]) -> list[Transition]:
    """Probabilities that sum to 1. Without stated ones, the ways are equally likely."""
    first = ways[0]
    if first.probability is None:
        ways = list({(way.target, way.output): way for way in ways}.values())
        return [attrs.evolve(way, probability=1 / len(ways)) for way in ways]
    total = sum(way.probability or 0 for way in ways)
    if total == 0 or abs(total - 1) > _ROUNDING * (len(ways) + 1):
        cause = f"the probabilities of {first.input!r} in state {first.source!r} sum to {total:g}"
        raise InputError(f"{cause}, not 1", line=first.line)
    return [attrs.evolve(w, probability=w.probability / total) for w in ways if w.probability]
