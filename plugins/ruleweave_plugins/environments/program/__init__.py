"""A live program that answers each action with one line."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    summary = "A live program, started by --command"
    return [Offer("program", summary, f"{__name__}.environment:Program")]
