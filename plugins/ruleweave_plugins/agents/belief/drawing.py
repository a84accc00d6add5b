"""The hidden machine in DOT."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ruleweave.rules.rule import ENDINGS, show_effect
from ruleweave_plugins.agents.belief.hidden import Hidden

LEAST_CHANCE = 0.2  # of a transition that is drawn
LEAST_SHARE = 0.001  # of all steps, for a slot that is drawn


def drawing(hidden: Hidden) -> str:
    """A node for each slot in use, most visited first, labelled with what it shows."""
    core = hidden.core
    visits = hidden.visits()
    used = [s for s in np.argsort(-visits, kind="stable") if visits[s] > LEAST_SHARE * core.steps]
    names = {slot: f"s{rank}" for rank, slot in enumerate(used)}
    lines = ["rankdir=LR", "node [shape=box, style=rounded]"]
    for slot, name in names.items():
        sign = hidden.signs[int(hidden.shows[:, slot].argmax())]
        lines.append(f"{name} [label={_quoted(show_effect(sign) if sign else '')}]")
        if core.start[slot] >= LEAST_CHANCE:
            lines += [f'start{name} [shape=point, label=""]', f"start{name} -> {name}"]
    labels = defaultdict(list)
    for source, target, label in _transitions(hidden, names):
        labels[source, target].append(label)
    reached = {target for _, target in labels}
    lines += [f"{word} [shape=doublecircle]" for word in ENDINGS if word in reached]
    lines += [f"{s} -> {t} [label={_quoted(*texts)}]" for (s, t), texts in labels.items()]
    return "digraph belief {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _transitions(hidden: Hidden, names: dict[int, str]) -> Iterator[tuple[str, str, str]]:
    for slot, source in names.items():
        for index, move in enumerate(hidden.interface.moves):
            action = hidden.actions[index]
            if action.tries[slot] == 0:
                continue
            chances = {name: hidden.forward[index, slot, at] for at, name in names.items()}
            chances |= {word: hidden.endings[index, ~end, slot] for word, end in ENDINGS.items()}
            reward = f" ({action.reward[slot]:+.3g})" if action.reward[slot] else ""
            for target, chance in chances.items():
                if chance >= LEAST_CHANCE:
                    yield source, target, move + (f" {chance:.0%}" if chance < 0.9 else "") + reward


def _quoted(*lines: str) -> str:
    """A DOT string. Graphviz reads backslash escapes and HTML entities in labels."""
    escapes = str.maketrans(
        {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": " ", "\r": " ", "\0": " "}
    )
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
