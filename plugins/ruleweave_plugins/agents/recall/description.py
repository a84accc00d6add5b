"""The model's states in words, and as a machine."""

from ruleweave.agents.contracts import Interface
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import CUT, FAILURE
from ruleweave.rules.rule import Episode, show_effect
from ruleweave_plugins.agents.recall.experience import Experience
from ruleweave_plugins.agents.recall.facts import UNSET, Lag
from ruleweave_plugins.agents.recall.model import START
from ruleweave_plugins.agents.recall.sensors import SensorTable

LONGEST = 60  # characters of an observation


def remembered(experience: Experience, state: int, table: SensorTable, names: Interface) -> str:
    """The facts of a state, as in `left * earlier, go 2 steps ago`."""
    phrases = []
    for fact, event in zip(experience.schema.facts, experience.key(state).facts, strict=True):
        if event != UNSET:
            code, action = divmod(event, len(names.actions)) if fact.channel.action else (event, 0)
            readings = table.readings(fact.channel.sensors, code)
            done = names.actions[action] if fact.channel.action else None
            when = f"{fact.steps} back" if isinstance(fact, Lag) else "earlier"
            phrases.append(f"`{_cut(str(Episode(readings or None, done)))}` {when}")
    return ", ".join(phrases)


def machine_of(experience: Experience, table: SensorTable, names: Interface) -> Machine:
    """The model, in which an untried action changes nothing."""
    model = experience.model
    states = range(START + 1, len(model.keys))

    def edges(state: int, action: int) -> list[Edge]:
        outcomes = model.outcomes(state, action) or [(state, 1.0, 0.0)]
        total = sum(count for _, count, _ in outcomes)
        return [edge(target, count / total, reward) for target, count, reward in outcomes]

    def edge(target: int, probability: float, reward: float) -> Edge:
        if target < 0:
            return Edge(FAILURE if target == CUT else target, (), probability, reward)
        return Edge(target - 1, experience.views[experience.key(target).view], probability, reward)

    labels = []
    for state in states:
        seen = _cut(show_effect(experience.views[experience.key(state).view]))
        labels.append(", ".join(filter(None, [seen, remembered(experience, state, table, names)])))
    rows = {(s - 1, a): edges(s, a) for s in states for a in range(len(names.moves))}
    return Machine.from_edges("recall", labels, names.moves, edges(START, 0), rows)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 3] + "..."
