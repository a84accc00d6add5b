"""Mealy machines as two tables, and in DOT as LearnLib and AALpy write it."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import PLAIN
from ruleweave.rules.rule import Effect, show_effect

MISSING = -1  # the output and the target of a transition that the machine lacks

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": " ", "\r": " "})


def label_of(output: Effect) -> str:
    """An observation or an ending, as a machine names it: a reply is just its text."""
    is_text = not isinstance(output, int) and len(output) == 1 and output[0][0] == PLAIN
    return output[0][1] if is_text else show_effect(output)  # type: ignore[index]


@attrs.frozen(eq=False)
class Mealy:
    """A deterministic machine that starts in state 0. The tables are by state and input."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    output: NDArray[Any]
    """An index into `outputs`, or MISSING."""
    target: NDArray[Any]

    def __len__(self) -> int:
        return len(self.output)

    def run(self, inputs: list[str]) -> list[str | None]:
        """The outputs that inputs give from the start; None from a missing transition on."""
        state, outputs = 0, list[str | None]()
        for action in map(self.inputs.index, inputs):
            output = MISSING if state == MISSING else self.output[state, action]
            state = MISSING if output == MISSING else self.target[state, action]
            outputs.append(None if output == MISSING else self.outputs[output])
        return outputs

    def minimal(self) -> "Mealy":
        """The same behaviour with the fewest states, numbered breadth first."""
        target = np.where(self.output == MISSING, MISSING, self.target)
        blocks, count = np.zeros(len(self), np.int64), 0
        while count != (count := len(set(blocks.tolist()))):
            rows = np.hstack([blocks[:, None], self.output, np.append(blocks, MISSING)[target]])
            numbers: dict[bytes, int] = {}
            blocks = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
        order, found = [0], {blocks[0]: 0}
        for state in order:
            for each in target[state][target[state] != MISSING].tolist():
                if blocks[each] not in found:
                    found[blocks[each]] = len(order)
                    order.append(each)
        renumbered = np.array([*(found.get(block, MISSING) for block in blocks), MISSING])
        return attrs.evolve(self, output=self.output[order], target=renumbered[target[order]])

    def to_dot(self) -> str:
        """One edge for each transition: `s0 -> s1 [label="input / output"]`."""
        lines = [f's{state} [shape="circle" label="s{state}"]' for state in range(len(self))]
        for state, action in np.argwhere(self.output != MISSING).tolist():
            label = f"{self.inputs[action]} / {self.outputs[self.output[state, action]]}"
            edge = f"s{state} -> s{self.target[state, action]}"
            lines.append(f'{edge} [label="{label.translate(_ESCAPES)}"]')
        lines += ['__start0 [label="" shape="none"]', "__start0 -> s0"]
        return "digraph g {\n" + "".join(f"{line};\n" for line in lines) + "}\n"
