"""What training usually held, and saying so when a later table holds something else."""

import logging
import math
from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.formats import Format
from ruleweave.tables.table import Categories, Numbers, Table

_SAMPLE = 2000
_TAIL = 0.01
_NOTABLE = 2 * _TAIL
_ROUNDING = 1e-7
_FAR_SPANS, _FAR_FACTOR = 2, 10
_log = logging.getLogger("ruleweave")


def with_range(column: Numbers) -> Format:
    """A training column's format, with its years or its usual range."""
    form = column.format
    if form.unit is None and column.kind == "number":
        form = attrs.evolve(form, unit="")
    if column.kind == "date" and not form.years and not column.missing().all():
        ends = np.array([np.nanmin(column.values), np.nanmax(column.values)]).clip(-7e5, 29e5)
        years = np.floor(ends).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
        form = attrs.evolve(form, years=(int(years[0]), int(years[1])))
    elif column.kind == "number" and not form.usual:
        form = attrs.evolve(form, usual=_usual(np.sort(_sample(column))))
    return form


def _usual(ordered: NDArray[np.float64]) -> tuple[float, float] | None:
    """All but the tails, rounded outwards so that it gives away no row's value."""
    if not len(ordered):
        return None
    tail = int(_TAIL * len(ordered))
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    if not 1e-300 < max(-low, high) < 1e300:
        return None
    return 0.0 - _rounded_up(-low, high - low), _rounded_up(high, high - low)


def _rounded_up(value: float, span: float) -> float:
    """To the first digit of the value or of the span, whichever is finer."""
    size = max(min(abs(value), span or math.inf), abs(value) / 1e9, 1e-300)
    step = 10.0 ** math.floor(math.log10(size))
    return float(f"{math.ceil(value / step) * step:.12g}")


def _sample(column: Numbers) -> NDArray[np.float64]:
    values = column.values[:: len(column.values) // _SAMPLE + 1]
    return values[~np.isnan(values)]


def report_far_values(table: Table, formats: Mapping[str, Format]) -> None:
    """Warn of each column that has more values far outside training than its tails explain."""
    for column in table.columns:
        form = formats.get(column.name)
        if not isinstance(column, Numbers) or not form or not (ends := form.years or form.usual):
            continue
        values, (low, high) = _sample(column), ends
        if form.years:
            values, high = 1970 + values / 365.2425, high + 1
        reach = _FAR_SPANS * (high - low)
        far = (values < low - reach) | (values > high + reach)
        far |= (values > 0) & (values < low / _FAR_FACTOR)
        if far.sum() > _NOTABLE * len(far):
            message = "%.0f%% of the values in the column %r are far outside training's %g to %g."
            _log.warning(message, 100 * far.mean(), column.name, *ends)


def report_new_cells(column: Categories | Numbers, unknown: NDArray[np.bool_], rare: float) -> None:
    """Say what share of a column's cells are levels, or blanks, that the model does not know.

    In training, the share `rare` had levels too rare to keep. Only more than that is news.
    """
    if not unknown.any() or unknown.mean() <= rare + _ROUNDING:
        return
    example = "a blank"
    if isinstance(column, Categories) and (codes := column.codes[unknown]).max() >= 0:
        example = repr(column.levels[np.bincount(codes[codes >= 0]).argmax()][:60])
    _log.log(
        logging.WARNING if unknown.mean() > rare + _NOTABLE else logging.INFO,
        "%.3g%% of the cells in the column %r are new to the model, such as %s.%s",
        *(100 * unknown.mean(), column.name, example),
        f" In training, {100 * rare:.3g}% were too rare to keep." * (rare > _ROUNDING),
    )
