"""Drawing a machine in DOT, so that it loads again as the same environment."""

from collections import defaultdict
from collections.abc import Iterator

from ruleweave.agents.machine import Machine
from ruleweave.rules.numbers import show_number
from ruleweave.rules.rule import ENDINGS, Effect, Episode, show_effect

START = "__start0"
ENDINGS_NOTE = "// The outputs G and FAIL end a trip.\n"  # for a drawing in another form
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # Graphviz reads all three


def to_dot(machine: Machine) -> str:
    """The machine, with each transition written as a rule: `listen -> left : 0.85 @ reward -1`."""
    labels = defaultdict(list)
    for target, text in _transitions(machine, machine.start, 0.0):
        labels[START, target].append(text)
    for state, rows in enumerate(machine.row.tolist()):
        for action, row in enumerate(rows):
            done = Episode(None, machine.actions[action])
            for target, text in _transitions(machine, row, float(machine.reward[state, action])):
                labels[f"s{state}", target].append(f"{done} {text}")
    reached = {target for _, target in labels}
    lines = ["rankdir=LR", "node [shape=box, style=rounded]", f'{START} [shape=point, label=""]']
    lines += [f"s{n} [label={_quoted([name])}]" for n, name in enumerate(machine.states)]
    lines += [f"{word} [shape=doublecircle]" for word in ENDINGS if word in reached]
    lines += [f"{s} -> {t} [label={_quoted(texts)}]" for (s, t), texts in labels.items()]
    return "digraph ruleweave {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _transitions(machine: Machine, row: int, reward: float) -> Iterator[tuple[str, str]]:
    """Each node that a row of edges leads to, and the rest of the rule after its action."""
    chances: dict[tuple[str, Effect, float], float] = defaultdict(float)
    for chance, more, target, signal in machine.edges[row].tolist():
        if target < 0:
            chances[show_effect(target), target, reward + more] += chance
        else:
            for share, seen in machine.emissions[signal].tolist():
                chances[f"s{target}", machine.observations[seen], reward + more] += chance * share
    for (node, effect, paid), chance in chances.items():
        text = f"-> {show_effect(effect)}"
        if (shown := f"{chance:.4g}") != "1":
            text += f" : {shown}"
        if paid:
            text += f" @ reward {show_number(float(f'{paid:.6g}'))}"
        if chance:
            yield node, text


def _quoted(lines: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
