"""Writing predictions as CSV, in the input's order, with no cell that a spreadsheet would run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.costs import decide
from ruleweave_plugins.tasks.classify.reading.files import read_sheet
from ruleweave_toolkit.arrow import factorise, from_numpy, from_strings
from ruleweave_toolkit.spreadsheet import csv_cell

_ROWS_AT_ONCE = 50_000


def predictions_csv(classifier: Classifier, path: Any, keep: Sequence[str] = ()) -> Iterator[str]:
    """Pieces of a CSV text: the columns to `keep`, `prediction`, and each class's probability.

    The input is read and checked before this returns.
    """
    sheet = read_sheet(path, classifier.kinds)
    kept = [factorise(sheet.texts(name)) for name in keep]
    proba = classifier.proba(sheet)
    texts: list[Any] = [
        (from_strings([*map(csv_cell, texts.to_pylist())]), at) for texts, at in kept
    ]
    texts.append(
        (from_strings([*map(csv_cell, classifier.classes)]), decide(proba, classifier.costs))
    )
    header = [*keep, "prediction", *(f"p({name})" for name in classifier.classes)]
    return _pieces(header, texts, proba)


def _pieces(header: list[str], texts: list[Any], proba: Any) -> Iterator[str]:
    yield ",".join(map(csv_cell, header)) + "\n"
    for start in range(0, len(proba), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        cells = [distinct.take(from_numpy(places[rows])) for distinct, places in texts]
        cells += [pc.cast(from_numpy(p), pa.large_string()) for p in np.round(proba[rows].T, 10)]
        lines = pc.binary_join_element_wise(*cells, from_strings([","])[0])
        yield "\n".join(lines.to_pylist()) + "\n"
