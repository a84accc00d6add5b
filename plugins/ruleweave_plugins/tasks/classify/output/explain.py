"""Why each row got its prediction: reasons that add up to its score."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import format_name, format_value
from ruleweave.tables.table import Categories, Column, Table
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import decide
from ruleweave_plugins.tasks.classify.models.influence import Influence
from ruleweave_plugins.tasks.classify.models.pipeline import Pipeline
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_toolkit.formulas import extend

Floats = NDArray[np.float64]
_ROWS_AT_ONCE = 2000
_CERTAIN = 1e-300  # a fixed rule may leave a probability of 0, whose logarithm is no number


@attrs.frozen
class Reason:
    """A cell of a row, and what it adds to the row's score beyond what an average cell would."""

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
    model, expert, classes = classifier.model, classifier.expert, classifier.classes
    proba, voices = expert.adjust(model.proba(table), table), expert.voices(table, classes)
    logs, units = np.log(proba.clip(_CERTAIN)), np.eye(len(classes))
    chosen = decide(proba, classifier.costs)
    other = np.where(units[chosen] > 0, -np.inf, logs).argmax(axis=1)
    contrast = units[chosen] - units[other]
    if isinstance(model, Scorecard):
        found = _column_reasons(model, table, contrast)
    else:
        found = _bit_reasons(model, table, contrast)
    for row, reasons in enumerate(found):
        score, adjustment = sum(reason.effect for reason in reasons), None
        if voices[row]:
            final = float(logs[row] @ contrast[row])
            score, adjustment = final, Reason(f"expert: {'; '.join(voices[row])}", final - score)
        yield Explanation(
            first_row + row,
            classes[chosen[row]],
            float(proba[row, chosen[row]]),
            classes[other[row]],
            score,
            tuple(sorted((each for each in reasons if each.effect), key=lambda r: -abs(r.effect))),
            adjustment,
        )


def _column_reasons(card: Scorecard, table: Table, contrast: Floats) -> Iterator[list[Reason]]:
    """One reason for each column: its own terms and its share of the rules, as a Shapley value."""
    table = extend(table, card.derived)
    base, values = Influence(card).shapley(table, contrast)
    texts = [_cells(card, table[name]) for name in values]
    effects = np.array([base, *values.values()]).T.tolist()
    for own, *cells in zip(effects, *texts, strict=True):
        yield list(map(Reason, ["base", *cells], own))


def _cells(card: Scorecard, column: Column) -> list[str]:
    """Each cell as a condition that it meets."""
    keys = column.codes if isinstance(column, Categories) else column.values
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return list(np.array(list(_conditions(card, column.take(firsts))), object)[places])


def _conditions(card: Scorecard, column: Column) -> Iterator[str]:
    name, tally = format_name(column.name), card.tallies.get(column.name)
    if isinstance(column, Categories):
        values = column.spread(column.levels, "", object).tolist()
    elif column.name in card.derived:
        values = [float(f"{value:.4g}") for value in column.values.tolist()]
    else:
        values = column.values.tolist()
    unknown = tally.unknown(column).tolist() if tally else [False] * len(values)
    dated = column.kind == "date"
    for value, blank, is_new in zip(values, column.missing().tolist(), unknown, strict=True):
        text = f"{name} is missing" if blank else f"{name} = {format_value(value, dated)}"
        yield f"{text} (unknown to training)" if is_new else text


def _bit_reasons(model: Pipeline, table: Table, contrast: Floats) -> Iterator[list[Reason]]:
    """One reason for each bit, or set of exclusive bits. A predictor with no terms is one."""
    bits, effects = model.bits(table), model.effects
    if effects is None:
        scores = (model.predictor.log_proba(bits).clip(-700) * contrast).sum(axis=1)
        for score in scores.tolist():
            yield [Reason(f"the predictor {model.choices[1].name}", score)]
        return
    states = (bits.chained() if effects.chained else bits).states()
    groups = [each.source if each.exclusive else at for at, each in enumerate(bits.variables)]
    for state, sides in zip(states.T, contrast, strict=True):
        reasons: dict[object, Reason] = {None: Reason("base", float(effects.base @ sides))}
        for value, terms, wording in ((1, effects.one, "{}"), (0, effects.zero, "not ({})")):
            for bit in np.flatnonzero(state == value).tolist():
                sofar = reasons.get(groups[bit]) or Reason(wording.format(model.names[bit]), 0.0)
                reasons[groups[bit]] = Reason(sofar.text, sofar.effect + float(terms[bit] @ sides))
        yield list(reasons.values())
