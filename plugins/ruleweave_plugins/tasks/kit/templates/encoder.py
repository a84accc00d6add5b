"""An encoder that keeps only the most even bits of the built-in binariser."""

import attrs
import numpy as np

from ruleweave.grids.bits import Bits
from ruleweave.options import choose
from ruleweave.tables.contracts import Encoder, PredictorPlugin, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table


@attrs.frozen
class Selection:
    bins: Encoder
    kept: list[int]

    def transform(self, data: Table | Bits) -> Bits:
        bits, kept = self.bins.transform(data), self.kept
        variables = tuple(bits.variables[index] for index in kept)
        return Bits(variables, bits.grid, bits.ones[kept], bits.zeros[kept], bits.missing[kept])

    def state(self) -> State:
        return {"bins": self.bins.state(), "kept": self.kept}


@attrs.frozen
class Plugin:
    """Keeps the bits that split the rows most evenly.

    count: how many to keep.
    """

    count: int = attrs.field(default=50, validator=attrs.validators.ge(1))

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: PredictorPlugin | None = None,
    ) -> Selection:
        bins = choose("encoder", "bins").plugin.fit(data, labels)
        rarer = np.minimum(*bins.transform(data).totals())
        return Selection(bins, sorted(np.argsort(-rarer, kind="stable")[: self.count].tolist()))

    def load(self, state: State) -> Selection:
        bins = choose("encoder", "bins").plugin.load(state["bins"])
        return Selection(bins, [int(index) for index in state["kept"]])
