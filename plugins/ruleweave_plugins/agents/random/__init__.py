"""The random walk, which every other agent should beat."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [Offer("random", "A uniformly random walk", f"{__name__}.agent:RandomWalk")]
