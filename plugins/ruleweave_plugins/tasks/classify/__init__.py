"""Learning, testing and using classifiers for tables."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_tasks() -> list[Offer]:
    return [
        Offer("classify", "Learn and test a classifier", f"{__name__}.task:ClassifyTask"),
    ]


@hookimpl
def ruleweave_commands() -> list[Offer]:
    return [
        Offer("fit", "Learn a classifier from a table", f"{__name__}.commands:fit"),
        Offer("evaluate", "Test a classifier on unseen rows", f"{__name__}.commands:evaluate"),
        Offer("predict", "Print each row's class", f"{__name__}.commands:predict"),
        Offer("show", "Print a model's rules and tables", f"{__name__}.commands:show"),
        Offer("explain", "Print each row's reasons", f"{__name__}.commands:explain"),
        Offer("export", "Write a model as SQL or Python", f"{__name__}.commands:export"),
    ]
