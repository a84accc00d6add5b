"""How the tools write inputs, outputs and probabilities in the labels of a graph."""

import html
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ruleweave.errors import InputError
from ruleweave_plugins.environments.dot.graph import Arrow, Attributes, Html

ACCEPT, REJECT = "accept", "reject"

_TAG = re.compile(r"<[^<>]*>")
_BREAK = re.compile(r"<br\b[^<>]*>", re.IGNORECASE)
_ROW = re.compile(r"</tr\s*>", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([nlr\\{}|<> ])")
_CHANCE = re.compile(r"(.+):\s*((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_NAME_AND_OUTPUT = re.compile(r"(.+?) /(?: |$)(.*)"), re.compile(r"([^/]+)/([^/]*)")
_PAIRS = re.compile(r"[^,/()]+/[^,/()]+(?:,[^,/()]+/[^,/()]+)+")  # a/0, b/1


class Meaning(NamedTuple):
    """One transition on an edge. The output is None where the target state gives it."""

    input: str
    output: str | None
    probability: float | None


def read_edges(arrows: list[Arrow], has_records: bool) -> list[list[Meaning]]:
    """What each edge says: `input`, or `input/output`, and either with `:probability` after it.

    The form is decided for the whole file, because names may hold a slash or a colon too.
    """
    first = {(type(arrow.label), arrow.label): arrow.line for arrow in reversed(arrows)}
    written = [(key, *each) for key in reversed(first) for each in _cases(key[1])]
    texts, chances = _split_chances([text for _, text, _ in written])
    plain = [text for text, (*_, output) in zip(texts, written, strict=True) if output is None]
    slash = " / " if all(" / " in text + " " for text in plain) else "/"
    is_mealy = not has_records and 2 * sum("/" not in text for text in plain) <= len(texts)
    is_stochastic = any(chance is not None for chance in chances)
    meanings = defaultdict(list)
    for (key, _, output), text, chance in zip(written, texts, chances, strict=True):
        name, found = text, slash
        if is_mealy and output is None:
            name, found, output = (text + " ").partition(slash)
        if chance is None and is_stochastic:
            raise InputError(f"expected :probability after {text[:80]!r}", line=first[key])
        if not name.strip():
            raise InputError("this edge has no label to name its input", line=first[key])
        if not found:
            raise InputError(f"expected input/output, found {text[:80]!r}", line=first[key])
        meanings[key].append(
            Meaning(
                name.strip(), output.strip() if is_mealy and output is not None else None, chance
            )
        )
    return [meanings[type(arrow.label), arrow.label] for arrow in arrows]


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


def _split_chances(texts: list[str]) -> tuple[list[str], list[float | None]]:
    """The texts without their probabilities, if most have one; a slip in the rest is an error."""
    found = [_CHANCE.fullmatch(text) for text in texts]
    numbers = [match[2] for match in found if match and float(match[2]) <= 1]
    is_mealy = any("/" in text for text in texts)  # where an output may end in a number too
    has_fractions = bool(numbers) and not "".join(numbers).isdigit()
    is_certain = numbers == ["1"] * len(texts) and not is_mealy
    if is_certain or (has_fractions and 2 * len(numbers) >= len(texts) + is_mealy):
        rests = [match[1] if match else text for match, text in zip(found, texts, strict=True)]
        return rests, [float(match[2]) if match else None for match in found]
    return texts, [None] * len(texts)


def is_record(attributes: Attributes) -> bool:
    """Whether a node is written `name | output`."""
    label = label_of(attributes)
    return "|" in label and (label[0] == "{" or "record" in attributes.get("shape", ""))


def read_states(nodes: Mapping[str, Attributes], is_mdp: bool) -> dict[str, tuple[str, str | None]]:
    """Each state's name and output, in a model whose edges give no outputs."""
    labels = {node: label_of(attributes) for node, attributes in nodes.items()}
    if all(is_record(nodes[node]) or labels[node].startswith(f"{node}|") for node in nodes):
        fields = (label[1:-1] if label[0] == "{" else label for label in labels.values())
        return dict(zip(nodes, (_pair(each, "|") for each in fields), strict=True))
    if not is_mdp and (states := _named_outputs(nodes)):
        return states
    accepting = {node for node in nodes if nodes[node].get("shape") == "doublecircle"}
    are_names = all(label in ("", node, node[1:]) for node, label in labels.items())
    if is_mdp or not (are_names or (accepting and len(set(labels.values())) == len(nodes))):
        return {node: (node, label or None) for node, label in labels.items()}
    verdicts = {node: ACCEPT if node in accepting else REJECT for node in nodes}
    return {node: (labels[node] or node, verdicts[node] if accepting else None) for node in nodes}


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
