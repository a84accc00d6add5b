"""Telling which kind of machine a graph draws, from its edges, its nodes and its determinism.

The kind is decided for the whole file, because a name may hold a slash or a colon too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import Literal

from ruleweave.errors import InputError
from ruleweave_plugins.environments.dot import labels
from ruleweave_plugins.environments.dot.graph import Attributes
from ruleweave_plugins.environments.dot.labels import Case, Meaning

Kind = Literal["mealy", "moore", "dfa", "mdp", "stochastic-mealy"]
NAMES: dict[Kind, str] = {
    "mealy": "a Mealy machine",
    "moore": "a Moore machine",
    "dfa": "a DFA",
    "mdp": "an MDP",
    "stochastic-mealy": "a stochastic Mealy machine",
}
ROUNDING = 0.005  # AALpy writes probabilities to two places

_PATH = re.compile(r"(?:[^/]*\s)?/(?!\s)(?!.* /(?: |$)).+")  # GET /cart, but not GET /cart / 200
_SHARE = re.compile(r"(?:[pP] ?= ?)?(\d{0,9}\.?\d{1,20}|\d{1,9}/[1-9]\d{0,9}) ?(%?)")


def has_outputs(kind: Kind) -> bool:
    """Whether the edges give the outputs."""
    return kind in ("mealy", "stochastic-mealy")


def has_chances(kind: Kind) -> bool:
    return kind in ("mdp", "stochastic-mealy")


def sums_to_one(chances: list[float]) -> bool:
    return sum(chances) > 0 and abs(sum(chances) - 1) <= ROUNDING * (len(chances) + 1)


def guess_kind(cases: list[Case], nodes: Mapping[str, Attributes], is_marked: bool) -> Kind:
    """The kind that the evidence favours. `is_marked` says whether the graph marks its start."""
    if _is_markov_chain(cases):
        raise _doubt("the edges hold probabilities and no inputs, as in a Markov chain")
    by_nodes = _kind_by_nodes(cases, nodes)
    texts = {case.text for case in cases if case.output is None and "/" not in case.text}
    if 2 * len(texts) > len({(case.text, case.output) for case in cases}):
        if by_nodes == "moore" and not is_marked and _is_tree(cases):
            raise _doubt("the graph is a tree with no start, such as a decision tree")
        return by_nodes
    if all(map(labels.is_record, nodes.values())):
        return by_nodes
    return _weigh(cases, nodes, by_nodes)


def _weigh(cases: list[Case], nodes: Mapping[str, Attributes], by_nodes: Kind) -> Kind:
    """Decide whether the slashes set outputs apart, or belong to the inputs."""
    by_edges: Kind = "stochastic-mealy" if _splits_an_input(cases) else "mealy"
    nodes_show = any(map(labels.is_accepting, nodes.values())) or not labels.are_names(nodes)
    slashed = {case.text for case in cases if "/" in case.text or case.output is not None}
    are_paths = all(_PATH.fullmatch(text) for text in slashed)
    if are_paths and nodes_show:
        return by_nodes
    if not are_paths and (not nodes_show or _is_sound(cases, by_edges)):
        return by_edges
    if not _is_sound(cases, by_nodes):
        return by_edges
    if not are_paths and (by_nodes == "mdp" or labels.stated_outputs(nodes)):
        return by_nodes
    cause = f"this may be {NAMES[by_edges]}, or {NAMES[by_nodes]} whose inputs hold slashes"
    raise InputError(f"{cause}; add :kind={by_edges} or :kind={by_nodes} to the file's name")


def _doubt(cause: str) -> InputError:
    return InputError(f"{cause}; if it is a state machine, give its kind, as in FILE:kind=moore")


def _kind_by_nodes(cases: list[Case], nodes: Mapping[str, Attributes]) -> Kind:
    """The kind, supposing that the edges give no outputs."""
    chances = [labels.split_chance(text)[1] for text in {case.text for case in cases}]
    fitting = [chance for chance in chances if chance is not None and chance <= 1]
    has_fractions = any(0 < chance < 1 for chance in fitting)
    if chances == [1] * len(chances) or (has_fractions and 2 * len(fitting) >= len(chances)):
        return "mdp"
    if labels.stated_outputs(nodes) or not any(map(labels.is_accepting, nodes.values())):
        return "moore"
    are_distinct = len({labels.label_of(each) for each in nodes.values()}) == len(nodes)
    return "dfa" if are_distinct or labels.are_names(nodes) else "moore"


def _splits_an_input(cases: list[Case]) -> bool:
    """Whether one input has several edges with fractions. An output may end in a number too."""
    fractional = [case for case in cases if 0 < (labels.split_chance(case.text)[1] or 0) < 1]
    slash = " / " if all(" / " in case.text for case in fractional) else "/"
    inputs = Counter((case.arrow.tail, case.text.partition(slash)[0]) for case in fractional)
    return any(count > 1 for count in inputs.values())


def _is_sound(cases: list[Case], kind: Kind) -> bool:
    """Whether, read so, each input of a state has one edge, or probabilities that sum to 1."""
    try:
        meanings = labels.read_cases(cases, has_outputs(kind), has_chances(kind))
    except InputError:
        return False
    cells: dict[tuple[str, str], set[tuple[str, Meaning]]] = defaultdict(set)
    for case, meaning in zip(cases, meanings, strict=True):
        cells[case.arrow.tail, meaning.input].add((case.arrow.head, meaning))
    if not has_chances(kind):
        return all(len(ways) == 1 for ways in cells.values())
    return all(sums_to_one([way.probability or 0 for _, way in ways]) for ways in cells.values())


def _is_markov_chain(cases: list[Case]) -> bool:
    """Whether the states whose edges are all numbers have numbers that sum to 1."""
    shares = {text: _share(text) for text in {case.text for case in cases}}
    if not any(0 < (share or 0) < 1 for share in shares.values()):
        return False
    leaving = defaultdict(list)
    for case in cases:
        leaving[case.arrow.tail].append(shares[case.text])
    numeric = [[share or 0 for share in each] for each in leaving.values() if None not in each]
    return bool(numeric) and all(map(sums_to_one, numeric))


def _share(text: str) -> float | None:
    match = _SHARE.fullmatch(text)
    return float(Fraction(match[1])) / (100 if match[2] else 1) if match else None


def _is_tree(cases: list[Case]) -> bool:
    """Whether the graph branches, and no node can be reached in two ways."""
    edges = {(case.arrow.tail, case.arrow.head) for case in cases}
    tails, heads = {tail for tail, _ in edges}, {head for _, head in edges}
    return len(heads) == len(edges) > len(tails) and len(tails - heads) == 1
