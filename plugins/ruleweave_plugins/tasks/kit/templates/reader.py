"""A reader of tables that have one JSON object on each line."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar

import attrs

from ruleweave import InputError
from ruleweave.files import read_text
from ruleweave.readers import Columns


@attrs.frozen
class Plugin:
    """Reads JSON lines. Each key is a column."""

    sample: ClassVar[bytes] = b'{"size": 1.5, "colour": "red"}\n{"size": 2}\n'

    def read(self, path: Path, wanted: Collection[str]) -> Columns:
        rows, lines = [], []
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise InputError("expected a JSON object", path, number)
            rows.append(row)
            lines.append(number)
        names = dict.fromkeys(name for row in rows for name in row)
        cells = {name: [row.get(name) for row in rows] for name in names}
        return Columns(cells, line=lambda row: lines[row])
