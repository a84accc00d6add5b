"""The default agent, which holds several others and lets the one that predicts best drive."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "Lets whichever of exact, recall and belief predicts best drive (the default)"
    return [Offer("auto", summary, f"{__name__}.agent:Auto")]
