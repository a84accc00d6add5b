"""The reference agent, which is handed the machine but not its state."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [
        Offer(
            "oracle",
            "A reference that knows the machine but not its state",
            f"{__name__}.agent:Oracle",
        )
    ]
