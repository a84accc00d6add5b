"""State machines in DOT, as LearnLib, AALpy and the Automata Wiki write them."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    summary = "A Mealy, Moore or MDP model in a .dot file"
    return [
        Offer(
            "dot",
            summary,
            f"{__name__}.environment:DotFile",
            suffixes=(".dot", ".gv"),
        )
    ]
