"""Rauhala's re-expression: patterns become variables, and what they imply is eliminated."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_encoders() -> list[Offer]:
    summary = "Joins bits that go together into expressions, until what is left is independent."
    return [Offer("reexpression", summary, f"{__name__}.encoder:Reexpression")]
