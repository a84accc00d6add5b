"""Admitting relations, counting them, and finding the best state of the best one."""

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.relations import MAX_AXES
from ruleweave_plugins.learners.reexpression.rows.parse import Parse, offset_of, steps_along
from ruleweave_plugins.learners.reexpression.rows.pool import Pool, arity_of
from ruleweave_plugins.learners.reexpression.rows.scores import (
    count_states,
    score_as_seam,
    score_state,
)
from ruleweave_plugins.learners.reexpression.rows.shapes import Integers, clash
from ruleweave_plugins.learners.reexpression.rows.words import ONE, entry, inner, part
from ruleweave_plugins.learners.reexpression.search import DROPPED, rank

BUSY = -2.0
_WORDS_A_CALL = 30_000_000
"""After counting this many words, about 30 ms, return to Python so that Ctrl-C is seen."""
_MIX = np.uint64(0x9E3779B97F4A7C15)
Hashes = NDArray[np.uint64]


def hash_set(size: int) -> Hashes:
    """An empty set with room for that many relations."""
    return np.zeros(2 << (size * 2 // 3).bit_length(), np.uint64)


@entry
def find_best(pool: Pool, parse: Parse, seen: Hashes, prune: float) -> float:
    """Admit the waiting relations, and write the best state as the next variable's members.

    Returns its score, or BUSY to be called again. `seen` is the `hash_set` of the relations that
    came with the waiting ones.
    """
    progress = pool.progress[0]
    passes = 1 if pool.members.shape[1] == 2 else pool.members.shape[1] << pool.members.shape[1]
    for _ in range(1 + _WORDS_A_CALL // (passes * (parse.values.shape[1] + 200))):
        if progress.next < progress.end:
            relation = progress.admitted
            if not _take_waiting(pool, parse, seen):
                continue
        elif progress.swept < progress.sweep_end:
            relation = progress.swept
            progress.swept += 1
            if pool.scores[relation] == DROPPED:
                continue
        else:
            relation = pool.winners[1]
            if pool.scores[relation] <= 0:
                return 0.0
            if pool.relations[relation].counted == progress.variables:
                return _propose(pool, parse, relation)
        _score(pool, parse, relation, prune)
    return BUSY


@part
def _take_waiting(pool: Pool, parse: Parse, seen: Hashes) -> bool:
    """Move the next waiting relation to the first free row. False if it is unfit or repeated."""
    progress = pool.progress[0]
    source, row = progress.next, progress.admitted
    progress.next += 1
    members, codes, arity = pool.members[row], pool.codes[row], arity_of(pool.members[source])
    for slot in range(len(members)):  # an insertion sort, with context last
        variable, code = pool.members[source, slot], pool.codes[source, slot]
        place, order = slot, (parse.variables[variable].lacks, variable, code)
        while 0 < place < arity:
            before = members[place - 1]
            if (parse.variables[before].lacks, before, codes[place - 1]) <= order:
                break
            members[place], codes[place] = before, codes[place - 1]
            place -= 1
        members[place], codes[place] = variable, code
    key, origin = ONE, codes[0]
    for slot in range(arity):
        codes[slot] -= origin
        key = (key ^ (key >> np.uint64(29)) ^ np.uint64(members[slot])) * _MIX
        key = (key ^ (key >> np.uint64(29)) ^ np.uint64(codes[slot])) * _MIX
    pool.relations[row].rejected = 0
    return _is_new(seen, key | ONE) and _is_fit(parse, members[:arity], codes, pool.offsets)


@inner
def _is_new(seen: Hashes, key: np.uint64) -> bool:
    place = int(key >> np.uint64(32)) & (len(seen) - 1)
    while seen[place] and seen[place] != key:
        place = (place + 1) & (len(seen) - 1)
    is_new = seen[place] != key
    seen[place] = key
    return bool(is_new)


@part
def _is_fit(parse: Parse, members: Integers, codes: Integers, offsets: Integers) -> bool:
    """Whether the first member has each axis that the others have or move along, and none clash."""
    for slot in range(len(members)):
        offsets[slot] = offset_of(codes[slot], parse.axes)
        record = parse.variables[members[slot]]
        if parse.variables[members[0]].lacks & ~record.lacks:
            return False
        for axis in range(MAX_AXES if record.lacks else 0):
            if parse.variables[members[0]].lacks >> axis & 1 and steps_along(codes[slot], axis):
                return False
        leaves = parse.leaves[record.leaf_start : record.leaf_stop]
        for earlier in range(slot):
            other = parse.variables[members[earlier]]
            others = parse.leaves[other.leaf_start : other.leaf_stop]
            if clash(others, leaves, offsets[slot] - offsets[earlier]):
                return False
    return True


@part
def _score(pool: Pool, parse: Parse, relation: int, prune: float) -> None:
    """Count a relation and rank it. One in the first free row is admitted, unless it is pruned."""
    record, progress = pool.relations[relation], pool.progress[0]
    members = pool.members[relation, : arity_of(pool.members[relation])]
    for slot in range(len(members)):
        pool.offsets[slot] = offset_of(pool.codes[relation, slot], parse.axes)
    count_states(parse, members, pool.offsets, pool.counts)
    record.counted, best_allowed = progress.variables, 0.0
    best = score_as_seam(parse, members, pool.codes[relation], pool.counts)
    for state in range((1 << len(members)) - 1, -1, -1):
        score = score_state(parse, members, pool.counts, state)
        best = max(best, score)
        if score > best_allowed and not record.rejected >> np.uint64(state) & ONE:
            best_allowed, record.state = score, state
    if relation == progress.admitted:
        if best < prune:
            return
        progress.admitted += 1
        for slot in range(len(members)):
            pool.links[relation, slot] = pool.latest[members[slot]]
        for slot in range(len(members)):
            pool.latest[members[slot]] = relation
    pool.scores[relation] = DROPPED if best < prune else best_allowed
    rank(pool.scores, pool.winners, relation)


@part
def _propose(pool: Pool, parse: Parse, relation: int) -> float:
    """Write out the relation's best state."""
    record, variable = pool.relations[relation], pool.progress[0].variables
    parse.variables[variable].arity = arity_of(pool.members[relation])
    for slot in range(parse.variables[variable].arity):
        member = parse.members[variable, slot]
        member.variable, member.code = pool.members[relation, slot], pool.codes[relation, slot]
        member.value = record.state >> slot & 1
    return float(pool.scores[relation])
