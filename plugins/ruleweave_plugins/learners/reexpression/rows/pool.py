"""The live relations, each with the score of its best state when it was last counted."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.errors import InputError
from ruleweave.grids.relations import MAX_COMBINATIONS, MAX_MEMBERS, Relation
from ruleweave_plugins.learners.reexpression.rows.parse import shift_code
from ruleweave_plugins.learners.reexpression.rows.shapes import Integers
from ruleweave_plugins.learners.reexpression.rows.words import inner
from ruleweave_plugins.learners.reexpression.search import (
    Records,
    Scores,
    Winners,
    enlarge,
    enlarge_ranking,
    record_type,
)

_BATCH = 20_000
RELATION = record_type(
    [
        ("rejected", "u8"),  # a bit for each state that was tried, and saved too little
        ("counted", "i4"),  # how many variables there were at the time
        ("state", "i4"),
    ]
)
PROGRESS = record_type(
    [
        ("admitted", "i8"),  # the rows before this one
        ("next", "i8"),  # the rows from this to the next are waiting to be
        ("end", "i8"),
        ("swept", "i8"),  # the rows from this on are due to be counted again
        ("sweep_end", "i8"),
        ("variables", "i8"),
    ]
)


class Pool(NamedTuple):
    """The first five arrays have a row for each relation, and room for more."""

    relations: Records
    members: Integers  # a row ends at -1
    codes: Integers
    links: NDArray[np.int32]  # for each member, the previous relation that has its variable
    scores: Scores
    winners: Winners
    latest: NDArray[np.int32]  # for each variable, the last relation that has it
    progress: Records
    counts: Integers
    offsets: Integers


def empty_pool(arity: int, inputs: int, variables: int) -> Pool:
    pool = Pool(
        relations=np.zeros(0, RELATION),
        members=np.zeros((0, arity), np.int64),
        codes=np.zeros((0, arity), np.int64),
        links=np.zeros((0, arity), np.int32),
        scores=np.zeros(0),
        winners=np.zeros(0, np.int32),
        latest=np.full(variables, -1, np.int32),
        progress=np.zeros(1, PROGRESS),
        counts=np.zeros(2 << MAX_MEMBERS, np.int64),
        offsets=np.zeros(MAX_MEMBERS, np.int64),
    )
    pool.progress["variables"] = inputs
    make_room(pool, 1)
    return pool


def combinations(relations: Sequence[Relation], arity: int) -> Iterator[tuple[Integers, Integers]]:
    """The members and codes of all that the starting relations stand for, a batch at a time."""
    codes, choices = np.zeros((len(relations), arity), np.int64), []
    for index, (members,) in enumerate(relations):
        codes[index, : len(members)] = [shift_code(member.shift) for member in members]
        choices.append([[index], *(m.variables for m in members), *[[-1]] * (arity - len(members))])
    numbers = chain.from_iterable(chain.from_iterable(starmap(product, choices)))
    while len(batch := np.fromiter(islice(numbers, _BATCH * (arity + 1)), np.int64)):
        rows = batch.reshape(-1, arity + 1)
        yield rows[:, 1:], codes[rows[:, 0]]


def queue(pool: Pool, members: Integers, codes: Integers) -> None:
    """Have these relations wait to be admitted."""
    start = int(pool.progress["admitted"][0])
    make_room(pool, stop := start + len(members))
    pool.members[start:stop], pool.codes[start:stop] = members, codes
    pool.progress[["next", "end"]] = (start, stop)


def start_sweep(pool: Pool) -> None:
    """Have every relation counted again before the next is proposed."""
    pool.progress[["swept", "sweep_end"]] = (0, pool.progress["admitted"][0])


def reject_best(pool: Pool) -> None:
    """Never propose the leading state again. Its relation lives on."""
    record = pool.relations[pool.winners[1]]
    record["rejected"] |= np.uint64(1 << int(record["state"]))
    record["counted"] = -1


def make_room(pool: Pool, rows: int) -> None:
    if rows <= len(pool.relations):
        return
    if rows > MAX_COMBINATIONS:
        raise InputError(
            f"there are over {MAX_COMBINATIONS} live relations, the limit; raise prune"
        )
    enlarge_ranking(pool.scores, pool.winners, max(rows, 4095))
    for array in (pool.relations, pool.members, pool.codes, pool.links):
        enlarge(array, len(pool.scores))


@inner
def arity_of(members: Integers) -> int:
    arity = len(members)
    while members[arity - 1] < 0:
        arity -= 1
    return arity
