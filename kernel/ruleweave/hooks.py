"""The extension points. A plugin is a light module whose hooks return offers."""

from collections.abc import Iterable

import attrs
import pluggy

hookimpl = pluggy.HookimplMarker("ruleweave")
_hookspec = pluggy.HookspecMarker("ruleweave")

HOOKS = {
    "environment": "ruleweave_environments",
    "observation": "ruleweave_observations",
    "agent": "ruleweave_agents",
    "relations": "ruleweave_relations",
    "reduction": "ruleweave_reductions",
    "encoder": "ruleweave_encoders",
    "predictor": "ruleweave_predictors",
}
METHODS = {
    "environment": "open",
    "observation": "attach",
    "agent": "build",
    "relations": "relations",
    "reduction": "reduce",
    "encoder": "fit",
    "predictor": "fit",
}


@attrs.frozen
class Offer:
    """Something that users can ask for by name.

    `target` is "module:Class", imported on first use: a frozen attrs class whose fields are the
    options and whose methods meet the extension point's contract. An environment lists the
    `suffixes` of the files that it reads, and takes the file as its first option.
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
