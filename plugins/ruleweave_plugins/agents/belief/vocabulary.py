"""A model's symbols in the words of the rule language."""

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import Readings
from ruleweave_plugins.agents.belief.history import UNSEEN
from ruleweave_plugins.agents.belief.model import Model
from ruleweave_plugins.agents.belief.sensors import Sensors


class Vocabulary:
    """Names only the sensors that the model finds useful, and whose values it tells apart."""

    def __init__(self, model: Model, sensors: Sensors, interface: Interface) -> None:
        self.model, self.interface = model, interface
        useful = zip(sensors.names, model.useful, strict=False)
        self._named = {name for name, is_useful in useful if is_useful} - sensors.overflowed

    def pattern(self, observation: int) -> Readings | None:
        """An observation as a cause has it. None is the wildcard."""
        if observation == UNSEEN or not self._named:
            return None
        readings = self.interface.observations[observation]
        return tuple(each for each in readings if each[0] in self._named) or (
            None if readings else ()
        )
