"""A run's result, for people and for programs."""

import itertools
import json
import math

import numpy as np

from ruleweave.agents.distances import random_walk, shortest_path
from ruleweave.agents.history import shortest_trip, trip_starts
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import CUT
from ruleweave.agents.run import Result
from ruleweave.rules.rule import show_effect, show_name

PHASES = (0, 1, 10, 100, 500, 1000)  # the goals between which steps are averaged
BAR_WIDTH = 30
SHOWN_ACTIONS = 40
SHOWN_OUTCOMES = 12


def as_json(result: Result) -> str:
    """One line: name, steps for each goal and CPU seconds; the return, if there is no goal."""
    record = {"name": result.name, "steps": result.steps, "seconds": round(result.seconds, 6)}
    if not result.environment.has_goal:
        record |= {"return": result.reward, "total_steps": len(result.history)}
    return json.dumps(record)


def summary(result: Result) -> str:
    """How the run went, beside a random walk and the shortest path where they can be known."""
    who, taken = f"{show_name(result.name)}: {result.agent.choice}", len(result.history)
    if not result.environment.has_goal:
        return f"{who} had a return of {result.reward:,.1f} in {taken:,} steps\n{_rates(result)}"
    goals = len(result.steps)
    reached = f"{goals:,} goal{'s' * (goals != 1)}"
    lines = [f"{who} reached {reached} in {taken:,} steps", *_chart(_means(result))]
    if actions := [
        result.agent.interface.actions[a] for a in shortest_trip(result.history)["action"]
    ]:
        shown = ", ".join(map(show_name, actions[:SHOWN_ACTIONS]))
        lines.append(
            f"  shortest trip ({len(actions)}): {shown}{'...' * (len(actions) > SHOWN_ACTIONS)}"
        )
    return "\n".join(lines)


def _rates(result: Result) -> str:
    """The mean reward early and late: for a trip if many ended, else for a step."""
    rewards, unit = result.history["reward"], "step"
    if len(starts := trip_starts(result.history)) > 10:
        rewards, unit = np.add.reduceat(rewards, starts)[:-1], "trip"
    tenth = max(1, len(rewards) // 10)
    first, last = rewards[:tenth].mean(), rewards[-tenth:].mean()
    return f"  reward a {unit}: {first:,.3f} over the first tenth, {last:,.3f} over the last"


def _means(result: Result) -> dict[str, float | None]:
    steps, means = result.steps, dict[str, float | None]()
    bounds = sorted({min(bound, len(steps)) for bound in (*PHASES, len(steps))})
    for first, last in itertools.pairwise(bounds):
        name = f"goal {last}" if last == first + 1 else f"goals {first + 1}-{last}"
        means[name] = sum(steps[first:last]) / (last - first)
    if isinstance(machine := result.environment, Machine):
        if machine.change and machine.change[0] < len(steps):
            machine = machine.change[1]
        means["random walk"] = random_walk(machine)
        means["shortest path"] = shortest_path(machine)
    return means


def _chart(means: dict[str, float | None]) -> list[str]:
    known = {name: mean for name, mean in means.items() if mean is not None}
    longest = max((mean for mean in known.values() if math.isfinite(mean)), default=1.0)
    return [
        f"  {name:<16}{mean:>9,.1f} steps  {'#' * math.ceil(mean / longest * BAR_WIDTH)}"
        if math.isfinite(mean)
        else f"  {name:<16}may never arrive"
        for name, mean in known.items()
    ]


def rule_table(result: Result) -> str:
    """Each line of the expert's rules, with its matches and how often it held."""
    rows = [
        f"  {each.rule.line or '':>4} {each.matched:>8} {each.held:>8}  {each.rule}"
        + f"  <- {each.verdict}" * bool(each.verdict)
        for each in result.tallies
    ]
    return "\n".join(["  line  matched     held  rule", *rows]) if rows else ""


def warnings(result: Result) -> list[str]:
    """What the user should know went wrong."""
    found = [
        f"the fixed rule at line {each.rule.line} held {each.held} of {each.matched} times; "
        "give it a weight, so that experience can overturn it"
        for each in result.tallies
        if each.is_contradicted and each.rule.weight is None
    ]
    if not result.environment.has_goal and getattr(result.agent.choice.plugin, "needs_goal", False):
        found.append(f"{result.agent.choice.name} ignores rewards, and there is no goal")
    if result.stuck_since is not None:
        found.append(f"{show_name(result.name)}: stuck since step {result.stuck_since}")
    is_spent = len(result.history) >= result.budget
    if result.stuck_since == 0 and is_spent and not isinstance(result.environment, Machine):
        found.append(f"is the goal named rightly? {_what_followed(result)}")
    return found


def _what_followed(result: Result) -> str:
    """A live system cannot be checked for its goal beforehand, so say what it gave instead."""
    outcomes, counts = np.unique(result.history["outcome"], return_counts=True)
    seen = result.agent.interface.observations
    usual = [code for code in outcomes[np.argsort(-counts, kind="stable")].tolist() if code != CUT]
    names = (show_effect(code if code < 0 else seen[code])[:60] for code in usual[:SHOWN_OUTCOMES])
    return f"The system gave {', '.join(names)}{'...' * (len(usual) > SHOWN_OUTCOMES)}"
