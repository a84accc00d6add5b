"""Counting the states of a relation, and scoring one of them.

Over the n cells at which all members are defined, a state that occurs k times scores
k log2(p / (p_a p_b ...)).
"""

from ruleweave.grids.relations import MAX_MEMBERS
from ruleweave_plugins.learners.reexpression.rows.parse import Parse
from ruleweave_plugins.learners.reexpression.rows.shapes import Integers
from ruleweave_plugins.learners.reexpression.rows.words import (
    Row,
    copy_row,
    count_shared,
    inner,
    narrow,
    overlap,
    part,
    splice,
)
from ruleweave_plugins.learners.reexpression.search import MIN_COUNT, bias
from ruleweave_toolkit.counting import popcount

MARGINALS = 1 << MAX_MEMBERS


@part
def count_states(parse: Parse, members: Integers, offsets: Integers, counts: Integers) -> None:
    """How often each state occurs. Bit i of a state is the value of member i.

    From `MARGINALS` on come each member's ones, and then the number of cells.
    """
    values, defined = parse.values, parse.defined
    if len(members) == 2:
        a, b = members[0], members[1]
        _count_pair(values[a], defined[a], values[b], defined[b], offsets[1], counts)
        return
    cells = parse.scratch[0]
    for state in range(1 << len(members)):
        copy_row(cells, defined[members[0]])
        for slot in range(len(members)):
            member = members[slot]
            narrow(cells, values[member], defined[member], offsets[slot], state >> slot & 1)
        counts[state] = count_shared(cells, cells)
        for slot in range(len(members) + 1):
            added = counts[state] if slot == len(members) or state >> slot & 1 else 0
            counts[MARGINALS + slot] = added + (counts[MARGINALS + slot] if state else 0)


@inner
def _count_pair(a: Row, has_a: Row, b: Row, has_b: Row, offset: int, counts: Integers) -> None:
    start, stop = overlap(len(a), offset)
    a, has_a, bits = a[start:stop], has_a[start:stop], offset & 63
    b, has_b = b[start + (offset >> 6) :], has_b[start + (offset >> 6) :]
    cells = first = second = both = 0
    for word in range(len(a)):
        shared = has_a[word] & splice(has_b[word], has_b[word + 1], bits)
        other = shared & splice(b[word], b[word + 1], bits)
        cells += popcount(shared)
        first += popcount(shared & a[word])
        second += popcount(other)
        both += popcount(other & a[word])
    counts[0], counts[1] = cells - first - second + both, first - both
    counts[2], counts[3] = second - both, both
    counts[MARGINALS], counts[MARGINALS + 1], counts[MARGINALS + 2] = first, second, cells


@part
def score_as_seam(parse: Parse, members: Integers, codes: Integers, counts: Integers) -> float:
    """For two tokens at a shift, their score if they never came apart. Otherwise -1.

    A word can be likely though the letters at its seam are not, so pruning goes by this too.
    """
    first, second = parse.variables[members[0]], parse.variables[members[1]]
    are_tokens = len(members) == 2 and codes[1] != 0 and first.solid and second.solid
    if not are_tokens or counts[3] < MIN_COUNT * first.repeats:
        return -1.0
    return bias(counts[3] / first.repeats, float(counts[MARGINALS + 2]), float(counts[3]))


@part
def score_state(parse: Parse, members: Integers, counts: Integers, state: int) -> float:
    """The state's score, or -1 if it is no candidate."""
    share = 1.0 / parse.variables[members[0]].repeats
    if counts[state] < MIN_COUNT * parse.variables[members[0]].repeats:
        return -1.0
    total, prior, expected = 0, 1.0, 1.0
    for slot in range(len(members)):
        record, value = parse.variables[members[slot]], state >> slot & 1
        if record.solid and not value:
            return -1.0
        ones, total = counts[MARGINALS + slot], counts[MARGINALS + len(members)]
        prior *= record.prior if value else 1.0 - record.prior
        expected *= ((ones if value else total - ones) * share + 0.5) / (total * share + 1.0)
    observed = (counts[state] * share + prior) / (total * share + 1.0)
    return bias(counts[state] * share, observed, expected)
