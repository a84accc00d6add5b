"""From an experiment's lists to its conditions, each with a job for every machine and seed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar

import attrs
from attrs.validators import deep_iterable, ge, gt, le, min_len, optional

from ruleweave.agents.contracts import sees_machine
from ruleweave.agents.machine import Machine
from ruleweave.agents.solve import close_environments, open_environments
from ruleweave.errors import InputError
from ruleweave.options import Choice, default_of, options_of, plain
from ruleweave.rules.parser import parse_rules
from ruleweave.rules.rule import Rules
from ruleweave_plugins.tasks.experiment.job import Job, Live
from ruleweave_plugins.tasks.experiment.knowledge import Draw

T = TypeVar("T")
NO_RULES = "none"


@attrs.frozen
class DrawnRules:
    """Rules drawn for each machine from its shortest certain goal rules.

    kind: "true", or "false" for the same with a last action that fails.
    counts: how many to give; each count is a condition.
    weight: that of each rule; without one they are fixed.
    """

    kind: Literal["true", "false"]
    counts: tuple[int, ...] = attrs.field(validator=deep_iterable([ge(1), le(10_000)], min_len(1)))
    weight: float | None = attrs.field(default=None, validator=optional([gt(0.0), le(1e9)]))


@attrs.frozen(eq=False)
class Setting:
    """An entry of `environments`, opened."""

    label: str
    names: list[str]
    places: list[Machine | Live]
    has_goal: bool
    observe: tuple[str, ...]
    """Its own observation functions."""

    @property
    def is_known(self) -> bool:
        """Whether all of it is machines, as the oracle and drawn rules need."""
        return all(isinstance(place, Machine) for place in self.places)


@attrs.frozen(eq=False)
class Advice:
    """An entry of `rules`, or one count of an entry of `drawn_rules`."""

    family: str
    rules: Rules | Draw | None = None

    @property
    def label(self) -> str:
        return f"{self.rules.count} {self.family}" if isinstance(self.rules, Draw) else self.family


@attrs.frozen(eq=False)
class Condition:
    """One cell of the grid. Its jobs go by machine, and then by seed."""

    setting: Setting
    sensors: str
    agent: str
    advice: Advice
    jobs: list[Job]

    @property
    def labels(self) -> dict[str, str]:
        """The columns that name it in every table."""
        return {
            "environment": self.setting.label,
            "sensors": self.sensors,
            "agent": self.agent,
            "rules": self.advice.label,
        }

    @property
    def is_floor(self) -> bool:
        return sees_machine(self.jobs[0].agent.plugin)


def open_setting(label: str, environment: Choice, seed: int) -> Setting:
    """Machines are kept, so that all agents meet the same ones. Systems are closed again."""
    opened = open_environments(environment, seed)
    close_environments(opened)
    places = [
        each if isinstance(each, Machine) else Live(environment, seed, index)
        for index, each in enumerate(opened)
    ]
    first = opened[0]
    for other in (each for each in opened if each.by_reward != first.by_reward):
        cause = f"only one of {first.name!r} and {other.name!r} has a goal, so they have no mean"
        raise InputError(cause, label)
    names = [each.name for each in opened]
    return Setting(label, names, places, not first.by_reward, tuple(first.observe))


def read_advice(files: Sequence[str | Path], drawn: Sequence[DrawnRules]) -> Iterator[Advice]:
    """The rule conditions."""
    for name, file in distinct((Path(file).name, file) for file in files):
        yield Advice(name, parse_rules(file) if isinstance(file, Path) else None)
    for family, each in distinct((_family(each), each) for each in drawn):
        for count in sorted(set(each.counts)):
            yield Advice(family, Draw(count, each.kind == "true", each.weight))


def _family(drawn: DrawnRules) -> str:
    return f"{drawn.kind}, " + ("fixed" if drawn.weight is None else f"weight {drawn.weight:g}")


def label_of(choice: Choice) -> str:
    """A plugin as it is typed, always with its first option, and with files by name alone."""
    words = [choice.name]
    plugin: type = type(choice.plugin)
    for index, (key, (field, _)) in enumerate(options_of(plugin).items()):
        value = getattr(choice.plugin, field.name)
        items = value if isinstance(value, tuple | list) else [value]
        text = ",".join(each.name if isinstance(each, Path) else str(plain(each)) for each in items)
        if index == 0 and value is not None:
            words = [text] if isinstance(value, Path) else [choice.name, text]
        elif value != default_of(field):
            words.append(f"{key}={text}")
    return ":".join(words)


def distinct(labelled: Iterable[tuple[str, T]]) -> Iterator[tuple[str, T]]:
    """The same, with each label printable, and with a number after any that is taken."""
    taken = Counter[str]()
    for text, item in labelled:
        label = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
        taken[label] += 1
        yield (label if taken[label] == 1 else f"{label} ({taken[label]})"), item
