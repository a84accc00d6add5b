"""Utile Suffix Memory (McCallum 1995), and its noisy form (Shani and Brafman 2005)."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [
        Offer(
            "usm",
            "Utile Suffix Memory: remembers as far back as pays",
            f"{__name__}.agent:USM",
        ),
        Offer(
            "nusm",
            "USM for sensors with a known error rate",
            f"{__name__}.agent:NUSM",
        ),
    ]
