"""Logs of the article's rooms game, as cells over (game, turn, y, x).

`reset` starts a game. Each turn is `running.`, a view and a move. The game ends with `escaped.`
or `time out.` and a last view, which is left out because it shows who won.
"""

import re
from collections.abc import Iterator

import attrs
import numpy as np

from ruleweave.errors import InputError, unknown
from ruleweave_plugins.tasks.patterns.reading.cells import ROOMS_AXES, Cells, stacked

_TILES = "# .><"
_FEATURES = {"wall": "#", "light": " <", "stair": "><"}
_MOVES = {
    "go left.": "moveLeft",
    "go right.": "moveRight",
    "go up.": "moveUp",
    "go down.": "moveDown",
    "idle.": "idle",
}
_ENDINGS = ("escaped.", "time out.")
_SIDE = 5


@attrs.define
class _Game:
    line: int
    views: list[list[str]] = attrs.Factory(list)
    moves: list[str] = attrs.Factory(list)
    ending: str = ""


def is_rooms_log(text: str) -> bool:
    """Whether a text starts as a log does."""
    return bool(re.match(r"\s*reset\s*\n\s*running\.", text, re.IGNORECASE))


def parse_rooms(text: str, source: object = None) -> tuple[Cells, list[str]]:
    """The games, and how each ended: "escaped", "time out", or "" if the log stops first."""
    games = [game for game in _games(text, source) if game.moves]
    if not games:
        raise InputError("the log holds no turn of any game", source)
    views = [np.array([[list(row) for row in view] for view in game.views]) for game in games]
    arrays = {
        name: stacked([np.isin(view, list(tiles)) for view in views])
        for name, tiles in _FEATURES.items()
    }
    for line, name in _MOVES.items():
        arrays[name] = stacked([np.array(game.moves) == line for game in games])[..., None, None]
    cells = Cells(arrays, ROOMS_AXES, dict.fromkeys(_MOVES.values(), "move"))
    return cells, [game.ending for game in games]


def _games(text: str, source: object) -> list[_Game]:
    games: list[_Game] = []
    lines = enumerate(text.split("\n"), 1)
    for number, word in _words(lines):
        if word == "reset":
            games.append(_Game(number))
        elif word not in ("running.", *_ENDINGS):
            raise InputError(unknown("line", word[:40], ["running.", *_ENDINGS]), source, number)
        elif not games or games[-1].ending:
            raise InputError("expected 'reset'", source, number)
        elif word in _ENDINGS:
            games[-1].ending = word.removesuffix(".")
            _view(lines, source, number)
        else:
            games[-1].views.append(_view(lines, source, number))
            number, move = next(_words(lines), (number + _SIDE + 1, ""))
            if move not in _MOVES:
                raise InputError(unknown("move", move[:40], _MOVES), source, number)
            games[-1].moves.append(move)
    return games


def _words(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    return ((number, line.strip().lower()) for number, line in lines if line.strip())


def _view(lines: Iterator[tuple[int, str]], source: object, status: int) -> list[str]:
    """An editor may have trimmed the lit floor at the end of a row."""
    rows = []
    for number in range(status + 1, status + 1 + _SIDE):
        row = next(lines, (number, "?"))[1].rstrip().ljust(_SIDE)
        if len(row) > _SIDE or row.strip(_TILES):
            raise InputError(f"expected a row of {_SIDE} of the tiles {_TILES!r}", source, number)
        rows.append(row)
    return rows
