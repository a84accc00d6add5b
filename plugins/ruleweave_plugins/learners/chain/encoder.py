"""An encoder made of others: the first reads the data, and each later one the last one's bits."""

from typing import Annotated, ClassVar

import attrs
from attrs.validators import min_len

from ruleweave.grids.bits import Bits
from ruleweave.options import Choice
from ruleweave.tables.contracts import Encoder, PredictorPlugin, State
from ruleweave.tables.labels import Labels
from ruleweave.tables.table import Table
from ruleweave_toolkit.encoders import bit_names, load_encoder, storable


@attrs.frozen
class Step:
    """A fitted encoder, and its bits in words, so that the next encoder's can be read too."""

    encoder: Encoder
    names: tuple[str, ...]

    def named(self, bits: Bits) -> Bits:
        """The encoder's bits under these names."""
        pairs = zip(bits.variables, self.names, strict=True)
        variables = tuple(attrs.evolve(variable, name=name) for variable, name in pairs)
        return attrs.evolve(bits, variables=variables)


@attrs.frozen
class Chained:
    """Fitted encoders, in order."""

    steps: tuple[Step, ...]

    def transform(self, data: Table | Bits) -> Bits:
        """The last encoder's bits."""
        for step in self.steps:
            data = bits = step.named(step.encoder.transform(data))
        return bits

    def state(self) -> State:
        """The state of each encoder, and the names of its bits."""
        return {"steps": [{"encoder": s.encoder.state(), "names": s.names} for s in self.steps]}


@attrs.frozen
class Chain:
    """encoders: the first reads the data, and each later one the bits of the one before it."""

    encoders: tuple[Annotated[Choice, "encoder"], ...] = attrs.field(validator=min_len(1))

    example: ClassVar = {"encoders": ["bins", "reexpression"]}

    def fit(
        self,
        data: Table | Bits,
        labels: Labels | None = None,
        predictor: PredictorPlugin | None = None,
    ) -> Chained:
        """Fit each encoder to the training rows as the earlier ones leave them."""
        steps: list[Step] = []
        for choice in self.encoders:
            encoder = storable(choice.plugin.fit(data, labels, predictor), data)
            bits = encoder.transform(data)
            names = bit_names(encoder, bits.variables)
            if len(steps) < len(self.encoders) - 1:
                pairs = zip(names, bits.variables, strict=True)
                names = [name if name == bit.name else f"({name})" for name, bit in pairs]
            steps.append(Step(encoder, tuple(names)))
            data = steps[-1].named(bits)
        return Chained(tuple(steps))

    def load(self, state: State) -> Chained:
        """Rebuild the fitted encoders."""
        steps = (
            Step(load_encoder(choice.plugin, own["encoder"]), tuple(map(str, own["names"])))
            for choice, own in zip(self.encoders, state["steps"], strict=True)
        )
        return Chained(tuple(steps))
