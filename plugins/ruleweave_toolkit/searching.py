"""An encoder that fits a logistic model while it searches, and so needs no logistic predictor."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import Cause, Verbatim
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_toolkit.formulas import Formula, format_formula, substitute


@attrs.frozen(eq=False)
class Found:
    """A score for each class: the `base`, plus each cause's `effects` times its degree.

    Causes may hold ramps, and may test the `derived` columns.
    """

    base: NDArray[np.float64]
    effects: Mapping[Cause, NDArray[np.float64]]
    derived: Mapping[str, Formula]

    def over(self, given: Mapping[str, Formula]) -> "Found":
        """The same model over raw columns, if the search was `given` some derived ones.

        Those that no cause tests are left out, and give up their names to later ones.
        """
        tested = {condition.column for cause in self.effects for condition in cause}
        formulas = {n: substitute(f, given) for n, f in self.derived.items() if n in tested}
        free = (name for name in self.derived if not isinstance(name, Verbatim))
        names: dict[str, str] = {
            name: format_formula(formula) if isinstance(name, Verbatim) else next(free)
            for name, formula in formulas.items()
        }
        effects: dict[Cause, NDArray[np.float64]] = {}
        for cause, effect in self.effects.items():
            renamed = tuple(attrs.evolve(c, column=names.get(c.column, c.column)) for c in cause)
            effects[renamed] = effects.get(renamed, 0.0) + effect
        derived = {names[name]: formula for name, formula in formulas.items()}
        return Found(self.base, effects, {**given, **derived})


@runtime_checkable
class Searching(Protocol):
    """An encoder plugin that can give its whole model."""

    def search(self, table: Table, labels: Labels) -> Found:
        """Learn from training rows."""
