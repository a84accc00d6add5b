"""Running an agent in an environment, and checking its rule files."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_tasks() -> list[Offer]:
    return [
        Offer("solve", "Run an agent in an environment", f"{__name__}.task:SolveTask"),
    ]


@hookimpl
def ruleweave_commands() -> list[Offer]:
    return [
        Offer("solve", "Let an agent learn to act in an environment", f"{__name__}.command:solve"),
        Offer("rules", "Check and format rule files", f"{__name__}.rules_command:rules"),
    ]
