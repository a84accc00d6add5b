"""The default agent, which learns a hidden machine and plans over its beliefs."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "Learns a hidden machine and plans over beliefs (the default)"
    return [Offer("belief", summary, f"{__name__}.agent:Belief")]
