"""Nearest Sequence Memory (McCallum 1995)."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [
        Offer(
            "nsm",
            "Nearest Sequence Memory: repeats what worked after like histories",
            f"{__name__}.agent:NSM",
        )
    ]
