"""Comparing agents over many environments and seeds."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_tasks() -> list[Offer]:
    return [
        Offer(
            "experiment",
            "Compare agents over environments and seeds",
            f"{__name__}.task:ExperimentTask",
        ),
    ]
