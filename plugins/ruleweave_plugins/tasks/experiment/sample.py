"""The runs of one condition, and their means."""

import math
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from ruleweave_plugins.tasks.experiment.grid import Condition
from ruleweave_plugins.tasks.experiment.job import Record
from ruleweave_plugins.tasks.experiment.statistics import Estimate, Values, estimate


@attrs.frozen(eq=False, slots=False)
class Sample:
    """A condition, and a record for each of its jobs."""

    condition: Condition
    records: Sequence[Record]

    @property
    def has_goal(self) -> bool:
        return self.condition.setting.has_goal

    @property
    def finished(self) -> list[Record]:
        """The runs that did not fail."""
        return [record for record in self.records if not record.error]

    @property
    def short(self) -> int:
        """How many runs used up their steps before their last goal."""
        goals = self.condition.jobs[0].goals if self.has_goal else 0
        return sum(record.goals < goals for record in self.finished)

    @cached_property
    def totals(self) -> Estimate:
        """Two columns: the steps (or return) of a run, and its mean over the last half."""
        return self.estimate(np.array([self.scores(record) for record in self.records]))

    def scores(self, record: Record) -> tuple[float, float]:
        """One run's part in `totals`."""
        if record.error:
            return math.nan, math.nan
        if not self.has_goal:
            return record.reward, float(record.curve[len(record.curve) // 2 :].mean(dtype=float))
        half = record.goals // 2
        return record.steps, record.curve[half:].sum(dtype=float) / max(record.goals - half, 1)

    def curves(self) -> tuple[Values, Values]:
        """The goals (or steps) along the curves, and each run's curve, with NaN past its end."""
        length = max(1, *(len(record.curve) for record in self.records))
        curves = np.full((len(self.records), length), np.nan)
        for row, record in zip(curves, self.records, strict=True):
            row[: len(record.curve)] = record.curve
        pace = 1 if self.has_goal else max(record.steps for record in self.records) / length
        return np.rint(np.arange(1, length + 1) * pace), curves

    def estimate(self, values: Values) -> Estimate:
        """The mean of a row for each run."""
        return estimate(values, len(self.condition.setting.places))
