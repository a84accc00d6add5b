"""Commands for getting started: examples, and the tools for writing plugins."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_commands() -> list[Offer]:
    return [
        Offer(
            "examples", "List the examples, or copy one", f"{__name__}.examples_command:examples"
        ),
        Offer("plugins", "List, check or start plugins", f"{__name__}.plugins_command:plugins"),
    ]
