"""ARO, the agent that learns rules and takes an expert's."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "ARO as published: counts rules, and looks ahead through them"
    return [Offer("aro", summary, f"{__name__}.agent:Aro")]
