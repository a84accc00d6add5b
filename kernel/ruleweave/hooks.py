"""The extension points. A plugin is a light module whose hooks return offers."""

from collections.abc import Iterable

import attrs
import pluggy

hookimpl = pluggy.HookimplMarker("ruleweave")
_hookspec = pluggy.HookspecMarker("ruleweave")


@attrs.frozen
class Point:
    """An extension point: the hook that offers plugins, and the method that they must have."""

    hook: str
    method: str


POINTS = {
    "environment": Point("ruleweave_environments", "open"),
    "observation": Point("ruleweave_observations", "attach"),
    "agent": Point("ruleweave_agents", "build"),
    "relations": Point("ruleweave_relations", "relations"),
    "reduction": Point("ruleweave_reductions", "reduce"),
    "encoder": Point("ruleweave_encoders", "fit"),
    "predictor": Point("ruleweave_predictors", "fit"),
    "reader": Point("ruleweave_readers", "read"),
    "task": Point("ruleweave_tasks", "run"),
    "command": Point("ruleweave_commands", "invoke"),
}


@attrs.frozen
class Offer:
    """Something that users can ask for by name.

    Args:
        name: What users type.
        summary: One line, for `ruleweave plugins` and `--help`.
        target: "module:Class", imported on first use. It is a frozen attrs class whose fields are
            the options and whose methods meet the point's contract, or else a click command.
        suffixes: Those of the files that a reader or an environment reads. An environment takes
            the file as its first option.

    Example:
        Offer("corridor", "A line to walk", "corridor:Corridor", suffixes=(".hall",))
    """

    name: str
    summary: str
    target: str
    suffixes: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        texts = self.name, self.summary, self.target, *self.suffixes
        are_texts = all(isinstance(text, str) for text in texts)
        if not are_texts or ":" not in self.target or isinstance(self.suffixes, str):
            raise TypeError('expected Offer("name", "summary", "module:Class", (".suffix",))')


@_hookspec
def ruleweave_environments() -> Iterable[Offer]:
    """Systems for agents to drive: `ruleweave.agents.contracts.EnvironmentPlugin`."""
    return ()


@_hookspec
def ruleweave_observations() -> Iterable[Offer]:
    """Observation functions: `ruleweave.agents.contracts.ObservationPlugin`."""
    return ()


@_hookspec
def ruleweave_agents() -> Iterable[Offer]:
    """Agents: `ruleweave.agents.contracts.AgentPlugin`."""
    return ()


@_hookspec
def ruleweave_relations() -> Iterable[Offer]:
    """Relation generators: `ruleweave.grids.contracts.RelationsPlugin`."""
    return ()


@_hookspec
def ruleweave_reductions() -> Iterable[Offer]:
    """Reduction rules: `ruleweave.grids.contracts.ReductionPlugin`."""
    return ()


@_hookspec
def ruleweave_encoders() -> Iterable[Offer]:
    """Encoders, which turn data into bits: `ruleweave.tables.contracts.EncoderPlugin`."""
    return ()


@_hookspec
def ruleweave_predictors() -> Iterable[Offer]:
    """Predictors, which turn bits into classes: `ruleweave.tables.contracts.PredictorPlugin`."""
    return ()


@_hookspec
def ruleweave_readers() -> Iterable[Offer]:
    """File readers, chosen by suffix: `ruleweave.readers.ReaderPlugin`."""
    return ()


@_hookspec
def ruleweave_tasks() -> Iterable[Offer]:
    """Tasks, which a config names: `ruleweave.config.Task`."""
    return ()


@_hookspec
def ruleweave_commands() -> Iterable[Offer]:
    """Subcommands of `ruleweave`. The target is a `click.Command`."""
    return ()
