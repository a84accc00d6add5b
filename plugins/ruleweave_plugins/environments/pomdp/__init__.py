"""Partially observable problems in Cassandra's .pomdp format."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    summary = "A .pomdp file, played for a goal state or for its rewards"
    return [
        Offer(
            "pomdp",
            summary,
            f"{__name__}.environment:PomdpFile",
            suffixes=(".pomdp",),
        )
    ]
