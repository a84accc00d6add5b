"""Gymnasium's environments. They need the extra `gym`."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    summary = "A Gymnasium environment, such as gym:FrozenLake-v1"
    return [Offer("gym", summary, f"{__name__}.environment:Gym")]
