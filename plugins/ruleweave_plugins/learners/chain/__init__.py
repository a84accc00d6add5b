"""Encoders in a row."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_encoders() -> list[Offer]:
    summary = "Encoders in a row, each reading the last one's bits. A list of encoders means this."
    return [Offer("chain", summary, f"{__name__}.encoder:Chain")]
