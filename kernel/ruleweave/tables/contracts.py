"""What encoders and predictors promise. `ruleweave.testing` checks a plugin against this.

An encoder turns data into bits, and a predictor turns bits into classes. If the encoder is
`Readable` and the predictor `Additive`, the fitted pair becomes a scorecard: plain conditions
and effects, which predict at compiled speed and are saved as a rule file.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits
from ruleweave.tables.conditions import Cause
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table

State = Mapping[str, Any]
"""What a model file keeps: JSON values, numeric arrays, and mappings of these."""


class Encoder(Protocol):
    """A fitted encoder."""

    def transform(self, data: Table | Bits) -> Bits:
        """The same named bits for any rows. A table has the training columns, in their order.

        A cell of a sort that training never saw (a new level, or a blank in a column that had
        none) leaves its column's bits undefined, so that it counts for nothing.
        """

    def state(self) -> State:
        """Everything that the plugin's `load` needs. A `Readable` encoder may leave it out."""


@runtime_checkable
class Readable(Protocol):
    """A fitted encoder whose bits each stand for conditions on raw cells."""

    @property
    def causes(self) -> Sequence[Cause]:
        """One per bit, which is 1 exactly where all its conditions hold.

        A bit that tests several columns is always defined; the scorecard then averages it over a
        cell that training never saw. Negate a level with `in` and the other levels that training
        saw: `!=` also holds for new ones.
        """

    def transform(self, data: Table | Bits) -> Bits:
        """As for any `Encoder`."""


@runtime_checkable
class Describing(Protocol):
    """A fitted encoder that can say more of a bit than its name does."""

    def describe(self, variable: int) -> str:
        """A bit in words."""


class EncoderPlugin(Protocol):
    """A frozen attrs class of options."""

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: "PredictorPlugin | None" = None,
    ) -> Encoder:
        """Learn from training rows. `predictor` will read the bits, and may judge candidates."""

    def load(self, state: State) -> Encoder:
        """Rebuild from a file that may be damaged: raise ValueError on a bad shape or index."""


class Predictor(Protocol):
    """A fitted predictor."""

    def log_proba(self, bits: Bits) -> NDArray[np.float64]:
        """Natural logs of probabilities, shape (rows, classes). Undefined bits are ignored."""

    def state(self) -> State:
        """Everything that the plugin's `load` needs."""


@attrs.frozen(eq=False)
class Effects:
    """Scores whose softmax is the prediction: `base`, plus `one` or `zero` for each defined bit.

    `base` has shape (classes,), the others (bits, classes). An undefined bit adds nothing, so
    centre a weight w on its bit's mean m: one = w (1 - m), zero = -w m, and w m goes to `base`.
    If `chained`, the terms are those of `bits.chained()`.
    """

    base: NDArray[np.float64]
    one: NDArray[np.float64]
    zero: NDArray[np.float64]
    chained: bool = False


@runtime_checkable
class Additive(Protocol):
    """A fitted predictor that adds up one term for each bit, and so can be shown and explained."""

    @property
    def effects(self) -> Effects:
        """The terms, which give exactly `log_proba`."""


class PredictorPlugin(Protocol):
    """A frozen attrs class of options."""

    def fit(self, bits: Bits, labels: Labels) -> Predictor:
        """Learn from the bits of training rows."""

    def load(self, state: State) -> Predictor:
        """Rebuild from a file that may be damaged: raise ValueError on a bad shape or index."""
