"""The live relations, each with the score of its best state when it was last counted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleweave.grids.relations import MAX_MEMBERS
from ruleweave_reexpression.parse import Records, enlarged
from ruleweave_reexpression.rows import entry, inner

DROPPED = -1.0
"""The score of a relation that was pruned."""
RELATION = np.dtype(
    [
        ("score", "f8"),
        ("rejected", "u8"),  # a bit for each state that was tried, and saved too little
        ("counted", "i4"),  # how many variables there were at the time
        ("state", "i4"),
    ]
)
PROGRESS = np.dtype(
    [
        ("size", "i8"),  # the rows before this are admitted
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
    members: NDArray[np.int64]  # a row ends at -1
    codes: NDArray[np.int64]
    links: NDArray[np.int32]  # for each member, the previous relation that has its variable
    winners: NDArray[np.int32]  # a tournament: node i holds the better of 2i and 2i + 1
    latest: NDArray[np.int32]  # for each variable, the last relation that has it
    occupied: NDArray[np.int64]  # for each token, the words of its row that have a one
    progress: Records
    counts: NDArray[np.int64]
    offsets: NDArray[np.int64]


def empty_pool(arity: int, variables: int) -> Pool:
    pool = Pool(
        relations=np.zeros(0, RELATION),
        members=np.zeros((0, arity), np.int64),
        codes=np.zeros((0, arity), np.int64),
        links=np.zeros((0, arity), np.int32),
        winners=np.zeros(0, np.int32),
        latest=np.full(variables, -1, np.int32),
        occupied=np.zeros(0, np.int64),
        progress=np.zeros(1, PROGRESS),
        counts=np.zeros(1 << MAX_MEMBERS, np.int64),
        offsets=np.zeros(MAX_MEMBERS, np.int64),
    )
    return with_room(pool, 1)


def reject_best(pool: Pool) -> None:
    """Never propose the leading state again. Its relation lives on."""
    record = pool.relations[pool.winners[1]]
    record["rejected"] |= np.uint64(1 << int(record["state"]))
    record["counted"] = -1


def with_room(pool: Pool, rows: int) -> Pool:
    """The pool, able to hold that many rows."""
    if rows <= len(pool.relations):
        return pool
    capacity = 2 << max(rows, 2047).bit_length()
    names = ("relations", "members", "codes", "links")
    pool = pool._replace(
        **{name: enlarged(getattr(pool, name), capacity) for name in names},
        winners=np.full(2 * capacity, -1, np.int32),
    )
    _rank_all(pool.winners, pool.relations[: pool.progress["size"][0]])
    return pool


@inner
def arity_of(members: NDArray[np.int64]) -> int:
    arity = len(members)
    while members[arity - 1] < 0:
        arity -= 1
    return arity


@entry
def _rank_all(winners: NDArray[np.int32], relations: Records) -> None:
    for relation in range(len(relations)):
        rank(winners, relations, relation)


@inner
def rank(winners: NDArray[np.int32], relations: Records, relation: int) -> None:
    """Bring the tournament up to date with a relation's score. The earlier wins a tie."""
    node = len(winners) // 2 + relation
    winners[node] = relation
    while node > 1:
        left, right = winners[node & ~1], winners[node | 1]
        node >>= 1
        best = right if right >= 0 and relations[right].score > relations[left].score else left
        if best == winners[node] and best != relation:
            return
        winners[node] = best
