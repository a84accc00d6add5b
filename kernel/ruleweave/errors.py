"""The one error that bad input raises, and the wording shared by its messages."""

import difflib
from collections.abc import Iterable

_LISTED = 12


class InputError(ValueError):
    """Something that the user can mend. The CLI prints it as one line, with no traceback.

    Args:
        cause: What is wrong, and if possible how to mend it.
        source: The file or key in which it is wrong.
        line: The line there, from 1.
        column: The column of that line, from 1.

    Example:
        >>> print(InputError("expected a number", "hall.txt", 3))
        hall.txt, line 3: expected a number
    """

    def __init__(
        self, cause: str, source: object = None, line: int | None = None, column: int | None = None
    ) -> None:
        self.cause, self.source, self.line, self.column = cause, source, line, column
        parts = [source, line and f"line {line}", column and f"column {column}"]
        place = ", ".join(str(part) for part in parts if part)
        super().__init__(f"{place}: {cause}" if place else cause)


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, with the nearest valid name and the choices."""
    names = list(dict.fromkeys(valid))
    if not names:
        return f"unknown {kind} {name!r}; there are none to choose from"
    folded = {each.casefold(): each for each in reversed(names)}
    wanted = name.casefold()[:200]
    near = [folded[each] for each in difflib.get_close_matches(wanted, folded, _LISTED, 0.0)]
    close = difflib.get_close_matches(wanted, [near[0].casefold()], 1, 0.5)
    hint = f" (did you mean {near[0]!r}?)" if close else ""
    if len(names) > _LISTED:
        return f"unknown {kind} {name!r}{hint}; the nearest are {', '.join(map(repr, near))}"
    return f"unknown {kind} {name!r}{hint}; choose from {', '.join(map(repr, names))}"
