"""How the tools write inputs, outputs and probabilities in the labels of a graph."""

import html
import re
from collections.abc import Mapping
from typing import NamedTuple

from ruleweave.errors import InputError
from ruleweave_plugins.environments.dot.graph import Arrow, Attributes, Html

ACCEPT, REJECT = "accept", "reject"

_TAG = re.compile(r"<[^<>]*>")
_BREAK = re.compile(r"<br\b[^<>]*>", re.IGNORECASE)
_ROW = re.compile(r"</tr\s*>", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([nlr\\{}|<> ])")
_CHANCE = re.compile(r"(.+):\s*((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?) ?(%?)")
_NAME_AND_OUTPUT = re.compile(r"(.+?) /(?: |$)(.*)"), re.compile(r"([^/]+)/([^/]*)")
_PAIRS = re.compile(r"[^,/()]+/[^,/()]+(?:,[^,/()]+/[^,/()]+)+")  # a/0, b/1


class Case(NamedTuple):
    """One transition as it is written. It has an output here if markup sets that apart."""

    arrow: Arrow
    text: str
    output: str | None


class Meaning(NamedTuple):
    """One transition on an edge. The output is None where the target state gives it."""

    input: str
    output: str | None
    probability: float | None


def cases_of(arrows: list[Arrow]) -> list[Case]:
    """The transitions on the edges; one label may hold several."""
    known: dict[tuple[type, str], list[tuple[str, str | None]]] = {}
    cases = []
    for arrow in arrows:
        if (key := (type(arrow.label), arrow.label)) not in known:
            known[key] = _cases(arrow.label)
        cases += [Case(arrow, *each) for each in known[key]]
    return cases


def read_cases(cases: list[Case], has_outputs: bool, has_chances: bool) -> list[Meaning]:
    """What each case says: `input`, or `input/output`, and either with `:probability` after it."""
    examples = {(case.text, case.output): case for case in reversed(cases)}
    plain = (text for text, output in examples if output is None)
    slash = " / " if all(" / " in text + " " for text in plain) else "/"
    meanings = {
        key: _meaning(case, slash if has_outputs else None, has_chances)
        for key, case in sorted(examples.items(), key=lambda item: item[1].arrow.line or 0)
    }
    return [meanings[case.text, case.output] for case in cases]


def _meaning(case: Case, slash: str | None, has_chances: bool) -> Meaning:
    name, chance = split_chance(case.text) if has_chances else (case.text, None)
    line, output = case.arrow.line, None
    if not name.strip():
        raise InputError("this edge has no label to name its input", line=line)
    if has_chances and chance is None:
        raise InputError(f"expected :probability after {name[:80]!r}", line=line)
    if slash and case.output is not None:
        output = case.output
    elif slash:
        name, found, output = (name + " ").partition(slash)
        if not (found and name.strip()):
            raise InputError(f"expected input/output, found {case.text[:80]!r}", line=line)
    return Meaning(name.strip(), output and output.strip(), chance)


def split_chance(text: str) -> tuple[str, float | None]:
    """The text without a `:number` at its end, and that number."""
    match = _CHANCE.fullmatch(text)
    return (match[1], float(match[2]) / (100 if match[3] else 1)) if match else (text, None)


def _cases(label: str) -> list[tuple[str, str | None]]:
    """The text of each transition on an edge, with its output if the markup sets that apart."""
    if isinstance(label, Html) and not _ROW.search(label):
        inputs, *outputs = map(_without_markup, _BREAK.split(label))
        if outputs and not all("/" in each for each in (inputs, *outputs)):
            return [(each, " ".join(outputs)) for each in inputs.split("|")]
    lines = _lines(label)
    if len({"/" in line for line in lines}) != 1 or any(line.endswith("/") for line in lines[:-1]):
        lines = [" ".join(lines)]  # one long label, wrapped
    parts = (line.split(",") if _PAIRS.fullmatch(line) else [line] for line in lines)
    return [(text.strip(), None) for part in parts for text in part]


def is_record(attributes: Attributes) -> bool:
    """Whether a node is written `name | output`."""
    label = label_of(attributes)
    return "|" in label and (label[0] == "{" or "record" in attributes.get("shape", ""))


def stated_outputs(nodes: Mapping[str, Attributes]) -> dict[str, tuple[str, str | None]]:
    """Each state's name and output, if every label has a place for each."""
    labels = {node: label_of(attributes) for node, attributes in nodes.items()}
    if all(is_record(nodes[node]) or labels[node].startswith(f"{node}|") for node in nodes):
        fields = (label[1:-1] if label[0] == "{" else label for label in labels.values())
        return dict(zip(nodes, (_pair(each, "|") for each in fields), strict=True))
    return _named_outputs(nodes)


def are_names(nodes: Mapping[str, Attributes]) -> bool:
    """Whether the labels say no more than the nodes' own names."""
    return all(label_of(attributes) in ("", node, node[1:]) for node, attributes in nodes.items())


def is_accepting(attributes: Attributes) -> bool:
    return attributes.get("shape") == "doublecircle"


def read_states(nodes: Mapping[str, Attributes], kind: str) -> dict[str, tuple[str, str | None]]:
    """Each state's name and output, in a model of this kind."""
    labels = {node: label_of(attributes) for node, attributes in nodes.items()}
    if kind == "dfa":
        verdicts = {node: ACCEPT if is_accepting(nodes[node]) else REJECT for node in nodes}
        return {node: (labels[node] or node, verdicts[node]) for node in nodes}
    if kind.endswith("mealy") or (kind == "moore" and are_names(nodes)):
        return {node: (labels[node] or node, None) for node in nodes}
    is_record_form = all("|" in label for label in labels.values())
    stated = stated_outputs(nodes) if kind == "moore" or is_record_form else {}
    return stated or {node: (node, label or None) for node, label in labels.items()}


def _named_outputs(nodes: Mapping[str, Attributes]) -> dict[str, tuple[str, str | None]]:
    """The states, if all are written `name / output`, or as the node over its output."""
    lines = {node: _lines(attributes.get("label", "")) for node, attributes in nodes.items()}
    if all(len(each) == 2 and each[0] == node for node, each in lines.items()):
        return {node: (node, output.lstrip("/ ")) for node, (_, output) in lines.items()}
    for form in _NAME_AND_OUTPUT:
        found = {node: form.fullmatch(" ".join(each)) for node, each in lines.items()}
        pairs = {node: (each[1].strip(), each[2].strip()) for node, each in found.items() if each}
        if len({name for name, _ in pairs.values()}) == len(nodes):
            return dict(pairs)
    return {}


def label_of(attributes: Attributes) -> str:
    """A node's label as plain text on one line; empty if it has none."""
    return " ".join(_lines(attributes.get("label", ""))).replace("\\N", "")


def _pair(label: str, separator: str) -> tuple[str, str]:
    name, _, output = label.partition(separator)
    return name.strip(), output.strip()


def _lines(label: str) -> list[str]:
    if isinstance(label, Html):
        rows = _ROW.split(label) if _ROW.search(label) else _BREAK.split(label)
        lines = [_without_markup(_BREAK.sub(" ", row)) for row in rows]
    else:
        lines = _ESCAPE.sub(lambda match: "\n" if match[1] in "nlr" else match[1], label).split(
            "\n"
        )
    return [line.strip() for line in lines if line.strip()]


def _without_markup(text: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", text)).split())
