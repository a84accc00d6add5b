"""A trip as a rule, which can be read and replayed."""

from collections.abc import Sequence
from typing import Protocol

from ruleweave.agents.history import Steps
from ruleweave.agents.observations import Observations
from ruleweave.rules.rule import Cause, Episode, Rule


class Names(Protocol):
    """What the numbers in a history stand for. An agent's `Interface` is one."""

    @property
    def actions(self) -> Sequence[str]: ...
    @property
    def observations(self) -> Observations: ...


def trace_rule(trip: Steps, names: Names) -> Rule:
    """The fixed rule that, from a start, these actions get these replies. None may give CUT."""
    seen, actions = names.observations, names.actions
    episodes = (Episode(seen[code], actions[action]) for code, action, _, _ in trip.tolist())
    last = int(trip[-1]["outcome"])
    return Rule(Cause(tuple(episodes), anchored=True), last if last < 0 else seen[last])
