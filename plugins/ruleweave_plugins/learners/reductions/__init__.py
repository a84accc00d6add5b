"""The article's three reduction rules."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_reductions() -> list[Offer]:
    module = f"{__name__}.rules"
    return [
        Offer("expression", "An expression's 1 implies its members.", f"{module}:ExpressionRule"),
        Offer(
            "expressed-state",
            "Where the other members match, an expression tells the value of its oldest.",
            f"{module}:ExpressedStateRule",
        ),
        Offer(
            "exclusion",
            "An expression's 1 rules out whatever else would use its cells.",
            f"{module}:ExclusionRule",
        ),
    ]
