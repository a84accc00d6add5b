"""`ruleweave solve`."""

from pathlib import Path
from typing import Any

import click

from ruleweave.defaults import DEFAULT_AGENT
from ruleweave_toolkit.environment_flags import environment_flags, environment_values


@click.command()
@click.argument("environment", metavar="ENV", required=False)
@click.option("--agent", metavar="NAME", help=f"The agent [default: {DEFAULT_AGENT}].")
@environment_flags
@click.option("--rules", metavar="FILE", help="An expert's rules.")
@click.option("--watch", is_flag=True, help="Reload the rule file whenever it is saved.")
@click.option(
    "--goals", type=int, metavar="N", help="Goals to reach [default: 1000; no limit by reward]."
)
@click.option(
    "--max-steps",
    type=int,
    metavar="N",
    help="The budget [default: 1000 a goal, or 100,000 with none].",
)
@click.option("--seed", type=int, metavar="S", help="[default: 0]")
@click.option("--history", metavar="FILE.jsonl", help="Learn from these trips first.")
@click.option("--record", type=Path, metavar="FILE.jsonl", help="Write the trips, one a line.")
@click.option("--no-learning", is_flag=True, help="Play by what it knows, and remember nothing.")
@click.option("--resume", type=Path, metavar="FILE", help="Go on with a saved agent.")
@click.option("--save-rules", type=Path, metavar="FILE", help="Write what the agent knows.")
@click.option("--save-machine", type=Path, metavar="FILE", help="Write its machine, in DOT.")
@click.option("--save-agent", type=Path, metavar="FILE", help="Write its whole state.")
@click.option("--trace", is_flag=True, help="Show which rules chose each move.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each machine.")
def solve(environment: str | None, **flags: Any) -> None:
    """Let an agent learn to collect the rewards of ENV or, if it pays none, to reach its goal.

    ENV is random:50x3, gym:FrozenLake-v1, or a .jsonl, .dot or .pomdp file.
    """
    if (environment is None) == (flags["command"] is None):
        raise click.UsageError("Give either ENV or --command.")
    if flags["watch"] and not flags["rules"]:
        raise click.UsageError("--watch needs --rules.")
    if (resume := flags["resume"]) and flags["agent"]:
        raise click.UsageError("A resumed agent is what it was; leave out --agent.")

    from ruleweave.agents.driver import load_agent
    from ruleweave.agents.solve import close_environments
    from ruleweave.errors import InputError
    from ruleweave.files import check_writable
    from ruleweave.options import fill
    from ruleweave_plugins.tasks.solve.console import Console
    from ruleweave_plugins.tasks.solve.task import SolveTask
    from ruleweave_plugins.tasks.solve.watch import RuleWatcher

    keys = ("agent", "rules", "history", "goals", "max_steps", "seed")
    values = {key: flags[key] for key in keys if flags[key] is not None}
    values["learning"] = not flags["no_learning"]
    task = fill(SolveTask, environment_values(environment, flags, values))
    saved = {"rules": "save_rules", "machine": "save_machine", "agent": "save_agent"}
    outputs = {name: flags[key] for name, key in {**saved, "trips": "record"}.items() if flags[key]}
    for name, path in outputs.items():  # before a live program is started
        check_writable(path, *task.inputs, None if name == "agent" else resume)
    watcher = RuleWatcher(task.rules) if flags["watch"] and task.rules else None
    console = Console(watcher, flags["trace"], flags["as_json"])
    agent = load_agent(resume) if resume else task.agent
    if len(environments := task.open()) > 1 and resume:
        close_environments(environments)
        raise InputError("--resume needs one machine; pick it with FILE:only=NAME")
    session = task.session(agent=agent, outputs=outputs, play=console.play, report=console.report)
    if any(result.stuck_since == 0 for result in session.results(environments)):
        raise click.exceptions.Exit(1)
