"""Naive Bayes, and the plain bits that it reads when nothing is re-expressed."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_predictors() -> list[Offer]:
    summary = "The article's naive Bayes, for any number of classes, with a fitted temperature."
    return [Offer("naive-bayes", summary, f"{__name__}.naive_bayes:NaiveBayes")]


@hookimpl
def ruleweave_encoders() -> list[Offer]:
    summary = "One bit for each level or interval of a column, and nothing more."
    return [Offer("bins", summary, f"{__name__}.plain:PlainBins")]
