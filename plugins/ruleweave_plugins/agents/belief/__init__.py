"""An agent for systems whose state is hidden.

It assumes that the system is a small POMDP. It learns one as a hidden Markov model, by Gibbs
sampling, and plans over its belief about the state, by point-based value iteration.

To read the code, begin with `agent`, which joins `learner`, `policy` and `advice`.
"""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    summary = "Learns a hidden Markov model and plans over beliefs"
    return [Offer("belief", summary, f"{__name__}.agent:Belief")]
