"""State machines in DOT, as LearnLib, AALpy and the Automata Wiki write them."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    summary = "A Mealy, Moore or MDP model in a .dot file"
    return [Offer("dot", summary, "ruleweave_dot.environment:DotFile", suffixes=(".dot", ".gv"))]
