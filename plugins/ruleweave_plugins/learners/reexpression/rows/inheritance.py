"""Passing relations on: a new expression may stand wherever one of its members stood."""

from ruleweave_plugins.learners.reexpression.rows.parse import Parse
from ruleweave_plugins.learners.reexpression.rows.pool import Pool, arity_of
from ruleweave_plugins.learners.reexpression.rows.words import entry, inner, part
from ruleweave_plugins.learners.reexpression.search import DROPPED, Records


@entry
def inherit(pool: Pool, parse: Parse, variable: int) -> int:
    """Queue the new expression's relations, and return how many there are.

    If the pool has no room for them all, it returns minus the rows needed, and queues none.
    """
    progress, new = pool.progress[0], parse.variables[variable]
    parts = parse.members[variable, : new.arity]
    while parse.variables[parts[len(parts) - 1].variable].lacks != new.lacks:
        parts = parts[: len(parts) - 1]
    end = progress.admitted
    for index in range(len(parts)):
        old = parts[index].variable
        relation = -1 if index and old == parts[index - 1].variable else pool.latest[old]
        while relation >= 0:
            if pool.scores[relation] != DROPPED:
                end = _copy(pool, relation, parts, variable, end)
            slot = 0
            while pool.members[relation, slot] != old:
                slot += 1
            relation = pool.links[relation, slot]
    if end > len(pool.relations):
        return -int(end)
    progress.next, progress.end, progress.variables = progress.admitted, end, variable + 1
    return int(end - progress.admitted)


@part
def _copy(pool: Pool, relation: int, parts: Records, variable: int, end: int) -> int:
    """Write a row for each way to put the expression in the place of one or more of its parts."""
    members, codes, ways = pool.members[relation], pool.codes[relation], 1
    for slot in range(arity_of(members)):
        ways *= 1 + _matches(parts, members[slot])[1]
    for way in range(1, ways):
        if end < len(pool.relations):
            for slot in range(len(members)):
                first, count = _matches(parts, members[slot])
                way, choice = divmod(way, 1 + count)
                moved = parts[first + choice - 1].code if choice else 0
                pool.members[end, slot] = variable if choice else members[slot]
                pool.codes[end, slot] = codes[slot] - moved
        end += 1
    return end


@inner
def _matches(parts: Records, variable: int) -> tuple[int, int]:
    """The first part that is this variable, and how many are."""
    first = count = 0
    for index in range(len(parts)):
        first += parts[index].variable < variable
        count += parts[index].variable == variable
    return first, count
