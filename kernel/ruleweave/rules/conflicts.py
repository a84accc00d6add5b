"""Which rule set speaks when several match, and the overlaps that leave it undecided."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from ruleweave.errors import InputError
from ruleweave.rules.numbers import check_rule_set
from ruleweave.rules.rule import Cause, Rule, Rules

MAX_COMPARISONS = 3_000_000

_Field = tuple[int, str, str]  # an episode's position; "action", "empty" or "sensor"; its name
_Demands = dict[_Field, str]
_Family = list[tuple[_Demands, list[Rule]]]  # rule sets whose causes fill the same fields


def precedence(cause: Cause) -> tuple[int, bool, int, int]:
    """Of the causes that match, the greatest speaks: deepest, anchored, most exact, fewest gaps."""
    return len(cause.episodes), cause.anchored, len(_demands(cause)), -len(cause.gaps)


def check_consistent(rules: Rules) -> None:
    """Raise at the first rule set that is no distribution, or that conflicts with another."""
    for lines in rules.sets.values():
        if len(lines) > 1:
            check_rule_set(lines, lines[-1].source)
    if pair := next(conflicts(rules), None):
        raise InputError(explain_conflict(*pair), pair[1].source, pair[1].line)


def explain_conflict(first: Rule, second: Rule) -> str:
    """What is wrong with a pair from `conflicts`, and how to mend it."""
    return (
        f"`{second.cause}` and `{first.cause}` (line {first.line}) can both match and they "
        "disagree; add a rule for the case that they share"
    )


def conflicts(rules: Rules) -> Iterator[tuple[Rule, Rule]]:
    """Pairs of rule sets that overlap and disagree, with no rule set for the overlap itself."""
    depths: dict[object, dict[frozenset[_Field], _Family]] = defaultdict(lambda: defaultdict(list))
    for cause, lines in rules.sets.items():
        demands = _demands(cause)
        shape = len(cause.episodes), cause.anchored, cause.gaps
        depths[shape][frozenset(demands)].append((demands, lines))
    work = 0
    for families in (families for families in depths.values() if len(families) > 1):
        stated = {frozenset(each.items()) for family in families.values() for each, _ in family}
        for (fields, family), (others, rivals) in itertools.combinations(families.items(), 2):
            work += len(family) + len(rivals)
            if not (fields <= others or others <= fields or _exclusive(fields | others)):
                for both, first, second in _overlaps(family, rivals, sorted(fields & others)):
                    work += 4
                    _limit(work, first[0])
                    if _claims(first) != _claims(second) and both not in stated:
                        yield _in_order(first[0], second[0])
            _limit(work, family[0][1][0])


def _limit(work: int, rule: Rule) -> None:
    if work > MAX_COMPARISONS:
        cause = f"the wildcards overlap in more ways than the limit of {MAX_COMPARISONS:,}"
        raise InputError(cause, rule.source)


def _in_order(first: Rule, second: Rule) -> tuple[Rule, Rule]:
    return (first, second) if (first.line or 0) <= (second.line or 0) else (second, first)


def _demands(cause: Cause) -> _Demands:
    demands: _Demands = {}
    for position, episode in enumerate(cause.episodes):
        if episode.action is not None:
            demands[position, "action", ""] = episode.action
        if episode.observation == ():
            demands[position, "empty", ""] = ""
        for sensor, value in episode.observation or ():
            demands[position, "sensor", sensor] = value
    return demands


def _exclusive(fields: frozenset[_Field]) -> bool:
    return any(kind == "sensor" and (at, "empty", "") in fields for at, kind, _ in fields)


def _overlaps(
    family: _Family, rivals: _Family, shared: list[_Field]
) -> Iterator[tuple[frozenset[tuple[_Field, str]], list[Rule], list[Rule]]]:
    index: dict[tuple[str, ...], _Family] = defaultdict(list)
    for demands, lines in family:
        index[tuple(demands[field] for field in shared)].append((demands, lines))
    for demands, lines in rivals:
        for other, other_lines in index.get(tuple(demands[field] for field in shared), ()):
            yield frozenset((demands | other).items()), other_lines, lines


def _claims(lines: list[Rule]) -> set[object]:
    return {(rule.effect, rule.probability, rule.weight, rule.reward) for rule in lines}
