"""What the agent knows, as a short rule file: its habits, and the ways in which trips end."""

from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.rules.conflicts import conflicts
from ruleweave.rules.rule import Rule, Rules
from ruleweave_plugins.agents.belief.habits import habits
from ruleweave_plugins.agents.belief.hidden import WEIGHT, Hidden
from ruleweave_plugins.agents.belief.wildcards import ending_causes


def export(hidden: Hidden, expert: list[Rule]) -> Rules:
    """The expert's rules, and then the learned ones that do not contradict them."""
    told = {rule.cause for rule in expert}
    learned = [rule for rule in habits(hidden) if rule.cause not in told]
    for ending in (GOAL, FAILURE):
        taken = told | {rule.cause for rule in learned}
        causes = ending_causes(hidden, ending)
        learned += [Rule(cause, ending, weight=WEIGHT) for cause in causes if cause not in taken]
    rules = Rules([*expert, *learned])
    while clashing := {a.cause if b.cause in told else b.cause for a, b in conflicts(rules)}:
        rules = Rules(rule for rule in rules if rule.cause not in clashing)
    return rules
