"""A run's result, for people and for programs."""

import itertools
import json
import math

import numpy as np

from ruleweave.agents.distances import random_walk, shortest_path
from ruleweave.agents.machine import Machine
from ruleweave.agents.observations import CUT, GOAL
from ruleweave.agents.run import Result
from ruleweave.agents.trips import plain_observation
from ruleweave.rules.rule import Rule, show_effect, show_name

PHASES = (0, 1, 10, 100, 500, 1000)  # the goals between which steps are averaged
BAR_WIDTH = 30
SHOWN_OUTCOMES = 12
SHOWN_STEPS = 40  # of a trip that luck took to the goal
SHOWN_RULES = 200
FEW_TRIPS = 10


def as_json(result: Result) -> str:
    """One line, with the keys that docs/agents.md lists."""
    record = {"name": result.name, "steps": result.steps, "seconds": round(result.seconds, 6)}
    if result.by_reward:
        record |= {"return": result.reward, "total_steps": len(result.history)}
        record |= {"returns": result.returns, "won": result.won}
    if result.trace:
        episodes = result.trace.cause.episodes
        record["trace"] = {
            "observations": [plain_observation(each.observation or ()) for each in episodes],
            "actions": [each.action for each in episodes],
            "ending": "goal",
        }
    if notices := _notices(result):
        record["notices"] = notices
    return json.dumps(record)


def _notices(result: Result) -> list[str]:
    """What the agent has to say of itself, such as why one of its parts gave up."""
    return list(getattr(result.agent.agent, "notices", ()))


def summary(result: Result) -> str:
    """How the run went, beside a random walk and the shortest path where they can be known."""
    who, taken = f"{show_name(result.name)}: {result.agent.choice}", len(result.history)
    if result.by_reward:
        lines = [f"{who} had a return of {result.reward:,.1f} in {taken:,} steps", *_rates(result)]
    else:
        goals = "1 goal" if len(result.steps) == 1 else f"{len(result.steps):,} goals"
        lines = [f"{who} reached {goals} in {taken:,} steps", *_chart(_means(result))]
    lines += [f"  note: {notice}" for notice in _notices(result)]
    return "\n".join([*lines, *_trace(result.trace)] if result.trace else lines)


def _trace(trace: Rule) -> list[str]:
    """Each action with its reply: a line for each if the trip can be repeated, else one in all."""
    episodes = trace.cause.episodes
    actions = [show_name(episode.action or "") for episode in episodes]
    replies = [*(show_effect(episode.observation or ()) for episode in episodes[1:]), "G"]
    if not trace.is_fact:
        steps = [f"{action}/{reply}" for action, reply in zip(actions, replies, strict=True)]
        shown = steps if len(steps) <= SHOWN_STEPS else [*steps[:SHOWN_STEPS], "..."]
        return [f"  shortest trip ({len(steps)}): {', '.join(shown)}"]
    width = max(map(len, actions))
    lines = (f"    {a:{width}} -> {reply}" for a, reply in zip(actions, replies, strict=True))
    return [f"  shortest trip ({len(episodes)}), which repeats:", *lines]


def _rates(result: Result) -> list[str]:
    """The means early and late: for a step and, if many trips ended, for a trip."""
    history = result.history
    series = {"reward a step": (history["reward"], ",.3f")}
    if len(result.returns) > FEW_TRIPS:
        series["reward a trip"] = np.array(result.returns), ",.3f"
        if result.steps:
            series["trips won"] = history["outcome"][history["outcome"] < 0] == GOAL, ".0%"
    lines = []
    for name, (values, form) in series.items():
        tenth = max(1, len(values) // 10)
        first, last = values[:tenth].mean(), values[-tenth:].mean()
        lines.append(f"  {name}: {first:{form}} over the first tenth, {last:{form}} over the last")
    return lines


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
    shown = tallies = result.tallies
    if len(tallies) > SHOWN_RULES:
        busiest = sorted(tallies, key=lambda each: each.matched, reverse=True)
        shown = sorted(busiest, key=lambda each: not each.is_contradicted)[:SHOWN_RULES]
    rows = [
        f"  {each.rule.line or '':>4} {each.matched:>8} {each.held:>8}  {each.rule}"
        + (f"  <- {each.verdict}" if each.verdict else "")
        for each in shown
    ]
    if len(shown) < len(tallies):
        rows.append(f"  and {len(tallies) - len(shown):,} lines that matched less or held better")
    return "\n".join(["  line  matched     held  rule", *rows]) if rows else ""


def warnings(result: Result) -> list[str]:
    """What the user should know went wrong."""
    found = [
        f"the fixed rule at line {each.rule.line} held {each.held} of {each.matched} times; "
        "give it a weight, so that experience can overturn it"
        for each in result.tallies
        if each.is_contradicted and each.rule.weight is None
    ]
    if result.by_reward and getattr(result.agent.choice.plugin, "needs_goal", False):
        aim = "plays for the fewest steps to a goal" if result.steps else "there is no goal"
        found.append(f"{result.agent.choice.name} ignores rewards, and {aim}")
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
    return f"The system gave {', '.join(names)}{'...' if len(usual) > SHOWN_OUTCOMES else ''}"
