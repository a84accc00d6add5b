"""Relation generators: which variables, at which shifts, may be joined into a pattern."""

from ruleweave.hooks import Offer, hookimpl


@hookimpl
def ruleweave_relations() -> list[Offer]:
    module = f"{__name__}.generators"
    return [
        Offer("all-pairs", "Every two bits of one row or cell.", f"{module}:AllPairs"),
        Offer("neighbours", "The bits of nearby cells, such as pixels.", f"{module}:Neighbours"),
        Offer("sequence", "Each bit, and each that follows it.", f"{module}:Successors"),
        Offer(
            "spec",
            "The relations that a spec file names.",
            f"{__name__}.spec:SpecRelations",
            suffixes=(".relations",),
        ),
    ]
