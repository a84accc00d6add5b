"""The default encoder: an effect for each column, and conjunctions grown on what they miss."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_encoders() -> list[Offer]:
    summary = "Bins of each column, and short rules that shorten the description of the classes."
    return [Offer("conjunctions", summary, f"{__name__}.encoder:Conjunctions")]
