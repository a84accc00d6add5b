"""Checking a rule file's names against the system that it is about."""

from collections.abc import Iterator

import attrs

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import PLAIN, Observations, Readings
from ruleweave.errors import InputError, unknown
from ruleweave.rules.rule import Episode, Rule, Rules, show_effect


def resolved(rules: Rules, interface: Interface) -> Rules:
    """The rules, with a lone word before a gap read as an observation if it is no action."""
    lines = list(rules)
    for index, rule in enumerate(lines):
        episodes = list(rule.cause.episodes)
        for gap in rule.cause.gaps:
            word = episodes[gap - 1].action
            if episodes[gap - 1].observation is None and word and word not in interface.actions:
                column = episodes[gap - 1].action_column
                episodes[gap - 1] = Episode(((PLAIN, word),), None, column)
                cause = attrs.evolve(rule.cause, episodes=tuple(episodes))
                lines[index] = attrs.evolve(rule, cause=cause)
    return Rules(lines)


def unknown_names(rules: Rules, interface: Interface) -> Iterator[InputError]:
    """An error for each action or observation that the system does not have.

    Observations are checked only if the system lists them.
    """
    sound: set[Episode] = set()
    for rule in rules:
        for episode in rule.cause.episodes:
            if episode not in sound:
                faults = list(_episode_faults(rule, episode, interface))
                yield from faults
                if not faults:
                    sound.add(episode)
        known, effect = interface.observations, rule.effect
        if known.listed and isinstance(effect, tuple) and not known.matching(effect):
            cause = unknown_observation(effect, known) + "; a goal is written G"
            yield InputError(cause, rule.source, rule.line, rule.effect_column)


def _episode_faults(rule: Rule, episode: Episode, interface: Interface) -> Iterator[InputError]:
    pattern, action = episode.observation, episode.action
    if interface.observations.listed and not interface.observations.matching(pattern):
        cause = unknown_observation(pattern or (), interface.observations)
        yield InputError(cause, rule.source, rule.line, episode.observation_column)
    if action is not None and action not in interface.moves:
        is_reset = action in interface.actions
        cause = f"{action} is the reset, which no rule spans; begin the cause with ^ instead"
        cause = cause if is_reset else unknown("action", action, interface.moves)
        yield InputError(cause, rule.source, rule.line, episode.action_column)


def unknown_observation(pattern: Readings, observations: Observations) -> str:
    """The message for readings that no observation has, with the nearest name."""
    values = observations.values()
    for sensor, value in pattern:
        if sensor != PLAIN and sensor not in values:
            return unknown("sensor", sensor, values)
        if sensor != PLAIN and value not in values[sensor]:
            return unknown(f"value of {sensor}", value, values[sensor])
    return unknown("observation", show_effect(pattern), map(show_effect, observations))
