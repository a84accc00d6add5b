"""What `learn` found, for people and for programs."""

import json

import attrs
import numpy as np

from ruleweave.agents.run import Result
from ruleweave.rules.rule import Rules, show_name
from ruleweave.rules.tally import Tally
from ruleweave_plugins.tasks.learn.differences import Difference
from ruleweave_toolkit.mealy import Mealy, label_of
from ruleweave_toolkit.text_table import text_table

_REASONS = {
    "unrefuted": "which meets the stopping rule",
    "budget": "when the budget ran out",
    "interrupted": "when it was interrupted",
    "failed": "when learning had to stop",
}


@attrs.frozen
class Output:
    """An output, the step at which it first came, and the shortest known trace to it."""

    output: str
    step: int
    """It is 0 if only the recorded trips had the output."""
    inputs: list[str]
    replies: list[str]


def outputs_of(traces: Rules, result: Result) -> list[Output]:
    """The output at the end of each trace, in the order in which they first came."""
    codes, indices = np.unique(result.history["outcome"], return_index=True)
    steps = dict(zip(codes.tolist(), (indices + 1).tolist(), strict=True))
    outputs = []
    for trace in traces:
        episodes, effect = trace.cause.episodes, trace.effect
        code = (
            effect if isinstance(effect, int) else result.agent.interface.observations.code(effect)
        )
        replies = [*(label_of(each.observation or ()) for each in episodes[1:]), label_of(effect)]
        inputs = [str(each.action) for each in episodes]
        outputs.append(Output(replies[-1], steps.get(code, 0), inputs, replies))
    return sorted(outputs, key=lambda each: each.step)


@attrs.frozen(kw_only=True, eq=False)
class Learned:
    """The result of `learn`. Its `str` is the report that the command prints."""

    name: str
    machine: Mealy
    steps: int
    unrefuted: int
    """The steps since the machine last changed."""
    stopped: str
    """Why: "unrefuted", "budget", "interrupted" or "failed"."""
    outputs: list[Output]
    rules: Rules
    """The same traces, as rules that `rules check` replays."""
    differences: list[Difference] | None
    """From the older machine, if one was given."""
    wrong_rules: list[Tally]
    failure: str | None
    """Why learning could not go on; for a system that did not repeat itself, at which trace."""
    seconds: float

    def to_json(self) -> str:
        """One line, with the keys that docs/learning-machines.md lists."""
        keys = ("name", "steps", "unrefuted", "stopped", "failure")
        record = {key: getattr(self, key) for key in keys}
        record |= {"states": len(self.machine), "seconds": round(self.seconds, 6)}
        record["outputs"] = [attrs.asdict(each) for each in self.outputs]
        if self.differences is not None:
            record["differences"] = [attrs.asdict(each) for each in self.differences]
        record["wrong_rules"] = [
            {"line": e.rule.line, "rule": str(e.rule), "matched": e.matched, "held": e.held}
            for e in self.wrong_rules
        ]
        return json.dumps(record)

    def __str__(self) -> str:
        found = f"{_count(len(self.machine), 'state')} and {_count(len(self.outputs), 'output')}"
        rows = [(f"{e.step:,}", show_name(e.output), _inputs(e.inputs)) for e in self.outputs]
        stood = _count(self.unrefuted, "step")
        lines = [
            f"{show_name(self.name)}: {found} in {_count(self.steps, 'step')}",
            f"It had stood unrefuted for {stood}, {_REASONS[self.stopped]}.",
            text_table([("step", "output", "shortest trace"), *rows], left=(1, 2), indent="  "),
        ]
        if self.differences is not None:
            lines.append(f"{_count(len(self.differences), 'difference')} from the old machine")
        for each in self.differences or ():
            was, now = show_name(str(each.old[-1])), show_name(str(each.new[-1]))
            lines.append(f"  {_inputs(each.inputs)}: was {was}, is {now}")
        for wrong in self.wrong_rules:
            held = f"it held {wrong.held:,} of {wrong.matched:,} times"
            lines.append(f"The rule at line {wrong.rule.line} is wrong; {held}: {wrong.rule}")
        return "\n".join(lines)


def _inputs(inputs: list[str]) -> str:
    return ", ".join(map(show_name, inputs))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
