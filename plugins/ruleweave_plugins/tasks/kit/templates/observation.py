"""An observation function that sometimes shows nothing."""

import attrs
from numpy.random import Generator

from ruleweave.agents.contracts import Observer, Sensors


@attrs.frozen
class Plugin:
    """Loses observations.

    rate: the chance that one is lost.
    """

    rate: float = attrs.field(
        default=0.1, validator=[attrs.validators.ge(0), attrs.validators.le(1)]
    )

    def attach(self, sensors: Sensors, rng: Generator) -> Observer:
        return lambda readings, state: [(1 - self.rate, readings), (self.rate, {})]
