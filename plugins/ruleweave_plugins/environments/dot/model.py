"""The state machine that a DOT graph stands for."""

import logging
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import attrs

from ruleweave.errors import InputError, unknown
from ruleweave_plugins.environments.dot.graph import Arrow, Attributes, Graph, parse_graph
from ruleweave_plugins.environments.dot.kinds import (
    NAMES,
    Kind,
    guess_kind,
    has_chances,
    has_outputs,
    sums_to_one,
)
from ruleweave_plugins.environments.dot.labels import Case, cases_of, read_cases, read_states

MAX_DOT_BYTES = 20_000_000
_LIST = re.compile(r"\s*[,|]\s*(?![^(\[{]*[)\]}])")  # but not in brackets, as in f(1,2)


class Transition(NamedTuple):
    """One way that an input can go. The output is None in a model that shows nothing."""

    target: str
    output: str | None
    probability: float


_Cells = dict[tuple[str, str], list[Transition]]


@attrs.frozen(slots=False)
class Model:
    """A Mealy or Moore machine, perhaps partial, non-deterministic or stochastic."""

    states: dict[str, str]
    """Each state's node, and the name that its label gives it."""
    starts: dict[str, str | None]
    """The start states, and what each shows."""
    transitions: _Cells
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


def parse_model(text: str, path: Path, kind: Kind | None, start: str | None) -> Model:
    """The model in DOT text. If its kind or start is not given, one line says what was taken."""
    graph = parse_graph(text, path)
    markers = _markers(graph)
    nodes = {node: attributes for node, attributes in graph.nodes.items() if node not in markers}
    arrows = [a for a in graph.arrows if a.tail in nodes and a.head in nodes]
    try:
        if not arrows:
            raise InputError("the graph has no transitions")
        cases, marked = cases_of(arrows), _marked_starts(graph, nodes)
        taken = kind or guess_kind(cases, nodes, bool(marked or start))
        starts, why = ([start], "") if start else (marked, "")
        if not starts:
            starts, why = _guess_start(arrows, nodes)
        model = _model(cases, read_states(nodes, taken), starts, taken)
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None
    if not (kind and start):
        where = starts[0] if len(model.starts) == 1 else f"one of {len(model.starts):,} states"
        note = f"{NAMES[taken]} that starts in {where}{why}"
        logging.getLogger("ruleweave").info(f"{path.name} is read as {note}.")
    return model


def _model(
    cases: list[Case], states: dict[str, tuple[str, str | None]], starts: list[str], kind: Kind
) -> Model:
    cells = defaultdict(list)
    lines: dict[tuple[str, str], int | None] = {}
    meanings = read_cases(cases, has_outputs(kind), has_chances(kind))
    for (arrow, _, _), (name, output, chance) in zip(cases, meanings, strict=True):
        shown = states[arrow.head][1] if output is None else output
        way = Transition(arrow.head, shown, 1.0 if chance is None else chance)
        cells[arrow.tail, name].append(way)
        lines.setdefault((arrow.tail, name), arrow.line)
    for cell, ways in cells.items():
        if has_chances(kind):
            cells[cell] = _scaled(ways, cell, lines[cell])
        elif len(ways) > 1:
            cells[cell] = _equally_likely(ways)
    names = {node: name for node, (name, _) in states.items()}
    named = {name: node for node, name in names.items()} | {node: node for node in names}
    if starts[0] not in named:
        raise InputError(unknown("start", starts[0], named))
    shown_first = {named[each]: states[named[each]][1] for each in starts}
    return Model(names, shown_first, _with_lists_split(dict(cells)))


def _with_lists_split(cells: _Cells) -> _Cells:
    """Textbooks write `a, b` on one edge for two inputs, but `SYN,ACK` may be one.

    They are taken apart if that gives every state with edges each input exactly once.
    """
    parts = {name: _LIST.split(name) for name in {name for _, name in cells}}
    lists = sorted(name for name, each in parts.items() if len(each) > 1)
    inputs = {part for each in parts.values() for part in each}
    if not lists or sum(map(len, parts.values())) == len(inputs):  # no part is met elsewhere
        return cells
    split = {(state, part): ways for (state, name), ways in cells.items() for part in parts[name]}
    if len(split) < sum(len(parts[name]) for _, name in cells):
        return cells  # some state has both a list and a part of it
    if len(split) == len(inputs) * len({state for state, _ in cells}):
        return split
    note = "%r is taken as one input. If it is several, give each a line of the label."
    logging.getLogger("ruleweave").warning(note, lists[0])
    return cells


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


def _marked_starts(graph: Graph, nodes: dict[str, Attributes]) -> list[str]:
    """Where an arrow from no state points, or else the nodes that say `initial=true`."""
    pointed = [a.head for a in graph.arrows if a.tail not in nodes and a.head in nodes]
    initial = [node for node, each in nodes.items() if each.get("initial", "").lower() == "true"]
    return pointed or initial


def _guess_start(arrows: list[Arrow], nodes: dict[str, Attributes]) -> tuple[list[str], str]:
    """Older tools colour the start red, or just write it first."""
    red = [node for node, each in nodes.items() if each.get("color") == "red"]
    if len(red) > 1:
        cause = f"no start is marked, and both {red[0]!r} and {red[1]!r} are red"
        raise InputError(f"{cause}; add :start=NODE to the file's name")
    tails = {arrow.tail for arrow in arrows}
    starts = red or [next(node for node in nodes if node in tails)]
    return starts, f", the {'red' if red else 'first'} node (:start=NODE chooses another)"


def _equally_likely(ways: list[Transition]) -> list[Transition]:
    different = dict.fromkeys(ways)
    return [way._replace(probability=1 / len(different)) for way in different]


def _scaled(ways: list[Transition], cell: tuple[str, str], line: int | None) -> list[Transition]:
    chances = [way.probability for way in ways]
    total = sum(chances)
    if not sums_to_one(chances):
        cause = f"the probabilities of {cell[1]!r} in state {cell[0]!r} sum to {total:g}, not 1"
        raise InputError(cause, line=line)
    return [way._replace(probability=way.probability / total) for way in ways if way.probability]
