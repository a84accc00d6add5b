"""Q-learning over a window of recent episodes."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents() -> list[Offer]:
    return [
        Offer(
            "q-learning",
            "Q-learning over a window of recent episodes",
            f"{__name__}.agent:QLearning",
        )
    ]
