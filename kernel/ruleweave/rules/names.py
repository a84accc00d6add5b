"""Checking a rule file's names against the system that it is about."""

from collections.abc import Iterator

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import PLAIN, Observations, Readings
from ruleweave.errors import InputError, unknown
from ruleweave.rules.rule import Episode, Rule, Rules, show_effect


def unknown_names(rules: Rules, interface: Interface) -> Iterator[InputError]:
    """An error for each action or observation that the system does not have.

    Observations are checked only if the system lists them.
    """
    sound: set[Episode] = set()
    for rule in rules:
        for episode in rule.cause.episodes:
            if episode not in sound:
                faults = list(_episode_faults(rule, episode, interface))
                sound.update([] if faults else [episode])
                yield from faults
        observations = interface.observations
        if observations.listed and isinstance(rule.effect, tuple):
            cause = _unknown_effect(rule.effect, observations)
            if cause:
                yield InputError(cause, rule.source, rule.line, rule.effect_column)


def _episode_faults(rule: Rule, episode: Episode, interface: Interface) -> Iterator[InputError]:
    pattern, action = episode.observation, episode.action
    if interface.observations.listed and not interface.observations.matching(pattern):
        cause = _unknown_observation(pattern or (), interface.observations)
        yield InputError(cause, rule.source, rule.line, episode.observation_column)
    if action is not None and action not in interface.moves:
        is_reset = action in interface.actions
        cause = f"{action} is the reset, which no rule spans; begin the cause with ^ instead"
        cause = cause if is_reset else unknown("action", action, interface.moves)
        yield InputError(cause, rule.source, rule.line, episode.action_column)


def _unknown_effect(effect: Readings, observations: Observations) -> str | None:
    if effect in observations:
        return None
    if observations.matching(effect):
        example = show_effect(observations[observations.matching(effect)[0]])
        return f"an effect gives every sensor a value, as in {example}"
    return _unknown_observation(effect, observations) + "; a goal is written G"


def _unknown_observation(pattern: Readings, observations: Observations) -> str:
    values = observations.values()
    for sensor, value in pattern:
        if sensor != PLAIN and sensor not in values:
            return unknown("sensor", sensor, values)
        if sensor != PLAIN and value not in values[sensor]:
            return unknown(f"value of {sensor}", value, values[sensor])
    return unknown("observation", show_effect(pattern), map(show_effect, observations))
