"""MaRz (Rodriguez et al. 2017), which searches for a sequence that always reaches the goal."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [
        Offer(
            "marz",
            "Searches for one sequence that always reaches the goal",
            f"{__name__}.agent:MaRz",
        )
    ]
