"""An agent for tasks whose state is what it sees, and a few facts that it remembers."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "Plans over what it sees and a few remembered facts"
    return [Offer("recall", summary, f"{__name__}.agent:Recall")]
