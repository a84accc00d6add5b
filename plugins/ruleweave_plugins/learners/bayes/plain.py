"""The encoder that only binarises."""

from collections.abc import Sequence

import attrs
from attrs.validators import ge, le, optional

from ruleweave.grids.bits import Bits
from ruleweave.tables.conditions import Cause
from ruleweave.tables.contracts import Encoder, PredictorPlugin, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_toolkit.binarise import MAX_BINS, Binariser, fit_binariser, load_binariser


@attrs.frozen
class PlainBins:
    """`bins` is the most intervals that a number is cut into; by default 5 to 32, by the rows."""

    bins: int | None = attrs.field(default=None, validator=optional([ge(2), le(MAX_BINS)]))

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: PredictorPlugin | None = None,
    ) -> Encoder:
        """Choose the bins. Data that is bits already passes through."""
        if isinstance(data, Bits):
            return Unchanged()
        return Binned(fit_binariser(data, self.bins, None if labels is None else labels.weights))

    def load(self, state: State) -> Encoder:
        """Rebuild the fitted encoder."""
        return Binned(load_binariser(state)) if state else Unchanged()


@attrs.frozen
class Binned:
    """The encoder of tables."""

    binariser: Binariser

    @property
    def causes(self) -> Sequence[Cause]:
        return self.binariser.causes

    def transform(self, data: Table | Bits) -> Bits:
        if isinstance(data, Bits):
            raise TypeError("this encoder was fitted on a table, not on bits")
        return self.binariser.transform(data)

    def state(self) -> State:
        return self.binariser.state()


@attrs.frozen
class Unchanged:
    """The encoder of bits."""

    def transform(self, data: Table | Bits) -> Bits:
        if isinstance(data, Table):
            raise TypeError("this encoder was fitted on bits, not on a table")
        return data

    def state(self) -> State:
        return {}
