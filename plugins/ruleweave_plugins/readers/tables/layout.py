"""Which rows of a table, as people lay one out, are its header and its totals."""

import re
from collections.abc import Collection, Iterator, Sequence

from ruleweave_toolkit.spelling import folded

HEAD_ROWS = 60
"""The header is sought among so many rows."""
_TOTAL = re.compile(r"(grand )?totals?:?|sum")


def find_header(
    rows: Sequence[Sequence[str]], width: int, wanted: Collection[str]
) -> tuple[int, int]:
    """Of the rows that are about as full as the data, the first to name most `wanted` columns.

    Returns its place, and how many of them it names.
    """
    names = set(map(folded, wanted))
    fullness = [sum(bool(cell.strip()) for cell in row) for row in rows]
    named = [len(names.intersection(_folded_cells(row))) if names else 0 for row in rows]
    full = max(min(count, width) for count in fullness)
    best = max(range(len(rows)), key=lambda at: (2 * fullness[at] > full, named[at], -at))
    return best, named[best]


def _folded_cells(row: Sequence[str]) -> Iterator[str]:
    """Folding a wide row at once is far quicker than folding each cell."""
    return map(str.strip, folded("\0".join(row)).split("\0"))


def holds_totals(row: Sequence[str]) -> bool:
    """Whether a row starts with a word such as "Total" and leaves some cell empty."""
    cells = [cell.strip() for cell in row]
    return "" in cells and bool(_TOTAL.fullmatch(next(filter(None, cells), "").lower()))
