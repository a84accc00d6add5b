"""The contract of agents."""

import tempfile
from pathlib import Path

import numpy as np

from ruleweave.agents.contracts import (
    Advisable,
    AgentPlugin,
    Explainable,
    Resumable,
    Teachable,
    sees_machine,
)
from ruleweave.agents.driver import Driver, load_agent
from ruleweave.agents.run import Result, Run
from ruleweave.options import Choice
from ruleweave.registry import installed
from ruleweave.rules.parser import parse_rules
from ruleweave.testing.samples import Counter, ladder, require, trying

STEPS = 400


def check(plugin: AgentPlugin) -> None:
    """It plays any environment, depends only on its generator, and keeps the optional contracts."""
    choice = Choice("agent", _name(plugin), plugin)
    with trying("playing a machine with a reset and failures"):
        first, again, stepped = (_play(choice, traced) for traced in (False, False, True))
    require(
        np.array_equal(first.history, again.history),
        "the same seed gave other moves; draw all randomness from the rng given to build",
    )
    require(
        np.array_equal(first.history, stepped.history),
        "it moves otherwise when called from Python; act and act_function must agree",
    )
    if not sees_machine(plugin):
        with trying("playing a live system whose observations keep growing"):
            Run(Counter(), choice, max_steps=STEPS).finish()
    if isinstance(first.agent.agent, Teachable):
        with trying("learning from recorded trips, and playing on"):
            stepped.agent.learn(first.trips())
            Run(ladder(), stepped.agent, max_steps=STEPS).finish()
    if isinstance(first.agent.agent, Advisable):
        _check_rules(first.agent)
    if isinstance(first.agent.agent, Resumable):
        _check_resuming(again.agent)


def _name(plugin: AgentPlugin) -> str:
    """The name under which it is offered, by which a saved agent finds it again."""
    entries = (entry for entry in installed().entries if entry.point == "agent")
    alike = (entry for entry in entries if entry.offer.target.endswith(type(plugin).__name__))
    return next((entry.offer.name for entry in alike if entry.load() is type(plugin)), "unnamed")


def _play(choice: Choice, traced: bool) -> Result:
    run = Run(ladder(), choice, max_steps=STEPS)
    agent = run.driver.agent
    if traced:
        run.trace = lambda *_: require(
            not isinstance(agent, Explainable) or agent.explain(), "explain gave no text"
        )
    return run.finish()


def _check_rules(agent: Driver) -> None:
    with trying("taking rules mid-run, and giving its own"):
        agent.tell("1 up, * jump -> G : 50% @ weight 4; ^ 0 down -> 0; jump -> FAIL : 1/2")
        require(agent.act(0) in agent.actions, "act gave no action after advise")
        rules = agent.rules()
        require(parse_rules(str(rules)) == rules, "its rules do not read back equal")
        agent.advise(rules)


def _check_resuming(agent: Driver) -> None:
    with trying("saving and resuming"), tempfile.TemporaryDirectory() as folder:
        agent.save(path := Path(folder, "agent"))
        twin = load_agent(path)
        moves = [[each.act(step % 3 % 2) for step in range(50)] for each in (agent, twin)]
    require(moves[0] == moves[1], "a resumed agent moved otherwise; snapshot leaves something out")
