"""A fitted encoder and predictor that cannot be folded into a scorecard."""

from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.bits import Bits
from ruleweave.options import STORED, Choice, choose, plain
from ruleweave.tables.contracts import Additive, Effects, Encoder, Predictor, State
from ruleweave.tables.table import Categories, Kind, Numbers, Table
from ruleweave_plugins.tasks.classify.models.tally import Tally
from ruleweave_toolkit.encoders import bit_names, load_encoder

_ROWS_AT_ONCE = 1 << 16


@attrs.frozen(eq=False, slots=False)
class Pipeline:
    """Rows go through `encoder`, then `predictor`. Each bit was 1 in `support` training rows."""

    choices: tuple[Choice, Choice]
    encoder: Encoder
    predictor: Predictor
    kinds: Mapping[str, Kind]
    support: NDArray[np.int64]
    tallies: Mapping[str, Tally]

    @property
    def columns(self) -> frozenset[str]:
        """The columns that predictions depend on."""
        return frozenset(self.kinds)

    @property
    def effects(self) -> Effects | None:
        """The predictor's terms, if it has any to show."""
        return self.predictor.effects if isinstance(self.predictor, Additive) else None

    @cached_property
    def names(self) -> list[str]:
        """What the bits are called."""
        return bit_names(self.encoder, self.bits(blank_row(self.kinds)).variables)

    def bits(self, table: Table) -> Bits:
        """What the predictor reads."""
        return self.encoder.transform(table.select(self.kinds))

    def proba(self, table: Table) -> NDArray[np.float64]:
        """Probabilities, shape (rows, classes)."""
        if table.rows <= _ROWS_AT_ONCE:
            return np.exp(self.predictor.log_proba(self.bits(table)))
        starts = range(0, table.rows, _ROWS_AT_ONCE)
        parts = (table.take(slice(start, start + _ROWS_AT_ONCE)) for start in starts)
        return np.concatenate(list(map(self.proba, parts)))

    def state(self) -> State:
        """What `load_pipeline` needs."""
        return {
            "choices": plain(self.choices),
            "encoder": self.encoder.state(),
            "predictor": self.predictor.state(),
            "columns": list(self.kinds),
            "support": self.support,
        }


def load_pipeline(
    state: State, kinds: Mapping[str, Kind], classes: int, tallies: Mapping[str, Tally]
) -> Pipeline:
    """Rebuild a pipeline, and try it on one row, so that parts that do not fit are found now."""
    first, second = state["choices"]
    choices = choose("encoder", first, STORED), choose("predictor", second, STORED)
    pipeline = Pipeline(
        choices,
        load_encoder(choices[0].plugin, state["encoder"]),
        choices[1].plugin.load(state["predictor"]),
        {name: kinds[name] for name in state["columns"]},
        np.asarray(state["support"]).astype(np.int64, casting="safe"),
        tallies,
    )
    bits = pipeline.bits(blank_row(kinds))
    scores = pipeline.predictor.log_proba(bits)
    if scores.shape != (1, classes) or pipeline.support.shape != (len(bits.variables),):
        raise ValueError("the encoder, the predictor and the classes do not belong together")
    return pipeline


def blank_row(kinds: Mapping[str, Kind]) -> Table:
    """One row of missing cells."""
    columns = (
        Categories(name, np.array([-1], np.int32), ())
        if kind == "text"
        else Numbers(name, np.array([np.nan]), kind)
        for name, kind in kinds.items()
    )
    return Table(tuple(columns), 1)
