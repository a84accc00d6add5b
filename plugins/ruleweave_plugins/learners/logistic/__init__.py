"""The default predictor: logistic regression over bits."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_predictors() -> list[Offer]:
    summary = "Logistic regression over bits, with a prior that sets itself."
    return [Offer("logistic", summary, f"{__name__}.predictor:Logistic")]
