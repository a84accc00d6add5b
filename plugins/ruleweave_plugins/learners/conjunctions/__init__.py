"""The default encoder: an effect for each column, and conjunctions grown on what they miss."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_encoders() -> list[Offer]:
    summary = "A curve or table for each column, and the sums and rules that pay for themselves."
    return [Offer("conjunctions", summary, f"{__name__}.encoder:Conjunctions")]
