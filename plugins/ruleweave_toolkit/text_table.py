"""Rows of cells as lines of aligned text."""

from collections.abc import Collection, Sequence


def text_table(
    rows: Sequence[Sequence[str]], left: Collection[int] = (0,), indent: str = ""
) -> str:
    """The columns whose places are in `left` are aligned left, as text is; the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = (
            cell.ljust(width) if place in left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        lines.append((indent + "  ".join(cells)).rstrip())
    return "\n".join(lines)
