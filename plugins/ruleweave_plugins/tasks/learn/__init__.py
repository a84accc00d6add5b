"""Learning the exact machine of a system, and comparing it with an older one."""

from ruleweave import Offer, hookimpl

_SUMMARY = "Learn the exact state machine of a system"


@hookimpl
def ruleweave_tasks() -> list[Offer]:
    return [Offer("learn", _SUMMARY, f"{__name__}.task:LearnTask")]


@hookimpl
def ruleweave_commands() -> list[Offer]:
    return [Offer("learn", _SUMMARY, f"{__name__}.command:learn")]
