"""Why each row got its prediction: reasons that add up to its score."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from ruleweave.tables.conditions import format_name
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import decide
from ruleweave_plugins.tasks.classify.models.scorecard import Ledger

_ROWS_AT_ONCE = 500
_CERTAIN = 1e-300  # a fixed rule may leave a probability of 0, whose logarithm is no number


@attrs.frozen
class Reason:
    """Something that holds for a row, and what it adds to the row's score."""

    text: str
    effect: float


@attrs.frozen
class Explanation:
    """`score` is the log-odds of `prediction` over `against`, the likeliest other class.

    It is the sum of the model's `reasons`, strongest first, and of the `expert`'s adjustment.
    """

    row: int
    prediction: str
    probability: float
    against: str
    score: float
    reasons: tuple[Reason, ...]
    expert: Reason | None = None

    def as_json(self) -> dict[str, Any]:
        """Plain values, with the expert's adjustment as the last reason."""
        reasons = (*self.reasons, *filter(None, [self.expert]))
        return {
            **{"row": self.row, "prediction": self.prediction, "probability": self.probability},
            **{"against": self.against, "score": self.score},
            "reasons": [{"text": each.text, "effect": each.effect} for each in reasons],
        }

    def text(self, top: int | None = None) -> str:
        """For people. Reasons past the `top` ones are summed."""
        shown = list(self.reasons[:top])
        if rest := self.reasons[len(shown) :]:
            total = sum(reason.effect for reason in rest)
            shown.append(rest[0] if len(rest) == 1 else Reason(f"{len(rest)} more reasons", total))
        prediction, against = format_name(self.prediction), format_name(self.against)
        shown += filter(None, [self.expert])
        shown.append(Reason(f"= log-odds of {prediction} against {against}", self.score))
        lines = (f"  {reason.effect:+7.2f}  {reason.text}" for reason in shown)
        return "\n".join([f"Row {self.row}: {prediction} ({self.probability:.1%})", *lines])

    def __str__(self) -> str:
        return self.text()


def explain(classifier: Classifier, data: Any, first_row: int = 1) -> Iterator[Explanation]:
    """One explanation for each row of a file, frame or table, in order."""
    table = classifier.table(data)
    for start in range(0, table.rows, _ROWS_AT_ONCE):
        part = table.take(slice(start, start + _ROWS_AT_ONCE))
        yield from _explain(classifier, part, first_row + start)


def _explain(classifier: Classifier, table: Table, first_row: int) -> Iterator[Explanation]:
    expert, classes = classifier.expert, classifier.classes
    ledger, before = classifier.model.ledger(table), classifier.model.proba(table)
    after, voices = expert.adjust(before, table), expert.voices(table, classes)
    logs = np.log(after.clip(_CERTAIN))
    for row, chosen in enumerate(decide(after, classifier.costs).tolist()):
        other = int(np.where(np.arange(len(classes)) == chosen, -np.inf, logs[row]).argmax())
        reasons = _reasons(ledger, row, chosen, other)
        score, adjustment = sum(reason.effect for reason in reasons), None
        if voices[row]:
            final = float(logs[row, chosen] - logs[row, other])
            score, adjustment = final, Reason(f"expert: {'; '.join(voices[row])}", final - score)
        probability = float(after[row, chosen])
        yield Explanation(
            first_row + row,
            classes[chosen],
            probability,
            classes[other],
            score,
            reasons,
            adjustment,
        )


def _reasons(ledger: Ledger, row: int, chosen: int, other: int) -> tuple[Reason, ...]:
    held = np.flatnonzero(ledger.holds[:, row])
    shares = ledger.holds[held, row]
    effects = shares * (ledger.effects[held, chosen] - ledger.effects[held, other])
    names: dict[object, str] = {}
    sums: dict[object, float] = {}
    for term, share, effect in zip(held.tolist(), shares.tolist(), effects.tolist(), strict=True):
        doubt = "" if share == 1 else f" (a cell is unknown; counted at {share:.0%})"
        group = (ledger.groups[term], doubt)
        names.setdefault(group, ledger.names[term] + doubt)
        sums[group] = sums.get(group, 0.0) + effect
    reasons = (Reason(names[group], total) for group, total in sums.items() if total)
    return tuple(sorted(reasons, key=lambda reason: -abs(reason.effect)))
