"""Active automata learning, for systems that repeat themselves from a reset."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "Learns the exact Mealy machine of a system that repeats itself from a reset"
    return [Offer("exact", summary, f"{__name__}.agent:Exact")]
