"""Plots of each column's full effect, as inline SVG. Every label is escaped."""

import math
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

from ruleweave.tables.conditions import format_number
from ruleweave.tables.formats import Format
from ruleweave.tables.table import Categories, Numbers
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.models.influence import Influence
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.output.show import shown_classes

Floats = NDArray[np.float64]

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#555555", "#b8a800", "#882255", "#332288"),
)
_WIDTH, _LABELS, _LINE, _LONGEST = 440, 190, 20, 30
_HEIGHT, _MARGIN = 170, 36
_PLOTS, _BARS = 24, 30


def colour(series: int) -> str:
    """The colour of one class's bars."""
    return COLOURS[series % len(COLOURS)]


def effect_plots(classifier: Classifier) -> Iterator[tuple[str, str]]:
    """The name and the plot of each of the most influential columns, rules included."""
    if not isinstance(classifier.model, Scorecard):
        return
    influence, shown = Influence(classifier.model), shown_classes(classifier)

    def log_odds(scores: Floats) -> Floats:
        return scores if len(shown) > 1 else scores[:, shown] - scores[:, [1 - shown[0]]]

    for name in list(influence.ranked())[:_PLOTS]:
        cells, shares = influence.sample(name)
        if isinstance(cells, Categories) or not influence.partitions[name].bounds:
            common = np.argsort(-shares, kind="stable")[:_BARS]
            labels = np.where(cells.missing(), "(missing)", "(present)").astype(object)
            if isinstance(cells, Categories):
                labels = cells.spread(cells.levels, "(missing)", object)
            effects = log_odds(influence.dependence(cells))[common]
            yield name, _bar_plot(labels[common].tolist(), effects.tolist(), _reach(effects))
        else:
            usual = classifier.formats.get(name, Format()).usual or ()
            points = _points(influence.partitions[name].edges, usual, cells)
            yield name, _curve_plot(points, log_odds(influence.dependence(points)))


def _points(edges: Floats, usual: Sequence[float], sample: Numbers) -> Numbers:
    """Both sides of every edge, between which a column's effect is straight, and its range."""
    margin = (edges[-1] / 20 - edges[0] / 20) or abs(edges[0]) / 20 or 1.0
    ends = np.nan_to_num([float(edges[0]) - float(margin), float(edges[-1]) + float(margin)])
    values = np.unique([*usual, *ends, *edges, *np.nextafter(edges, np.inf)])
    return Numbers(sample.name, values, sample.kind)


def _reach(effects: Floats) -> float:
    return math.ceil(max(1e-9, float(np.abs(effects).max())))


def _curve_plot(points: Numbers, effects: Floats) -> str:
    """A line for each class."""
    reach, left, right, bottom = _reach(effects), _MARGIN, _WIDTH - _MARGIN, _HEIGHT - 24
    low, high = points.values[0], points.values[-1]
    across = left + (right - left) * (points.values / 2 - low / 2) / (high / 2 - low / 2)
    middle = (bottom + 8) / 2
    parts = [_line(left, 8, left, bottom), _line(left, middle, right, middle)]
    for side in (-1, 0, 1):
        label = f"{side * reach:+g}" if side else "0"
        parts.append(_text(left - 4, middle - side * (middle - 8) + 4, label, "end"))
    for series, heights in enumerate(middle - effects.T / reach * (middle - 8)):
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, heights, strict=True))
        style = f'fill="none" stroke="{colour(series)}" stroke-width="2"'
        parts.append(f'<polyline points="{path}" {style}/>')
    for tick in _ticks(float(low), float(high)):
        place = left + (right - left) * (tick / 2 - low / 2) / (high / 2 - low / 2)
        parts.append(_text(place, bottom + 16, format_number(tick, points.kind == "date")))
    return _svg(_WIDTH, _HEIGHT, "Effect on the log-odds", parts)


def _ticks(low: float, high: float) -> list[float]:
    """Two to five round numbers in a range."""
    least = max(high / 5 - low / 5, 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [float(f"{multiple * step:.15g}") for multiple in multiples]


def _bar_plot(labels: Sequence[str], effects: Sequence[Sequence[float]], reach: float) -> str:
    """A bar for each label and class, on an axis from -reach to reach."""
    series = len(effects[0])
    thickness = 14 if series == 1 else max(2, 18 // series)
    line = max(_LINE, series * thickness + 6)
    half = (_WIDTH - _LABELS) / 2 - 16
    zero, bottom = _LABELS + half + 8, line * len(labels)
    parts = []
    for row, (label, values) in enumerate(zip(labels, effects, strict=True)):
        short = label if len(label) <= _LONGEST else label[: _LONGEST - 1] + "…"
        parts.append(_text(_LABELS - 4, (row + 0.5) * line + 4, short, "end", label))
        for index, value in enumerate(values):
            length = half * value / reach
            parts.append(
                f'<rect x="{zero + min(0, length):.1f}" width="{abs(length):.1f}" '
                f'y="{row * line + 3 + index * thickness}" height="{thickness}" '
                f'fill="{colour(index if series > 1 else int(value > 0))}">'
                f"<title>{value:+.2f}</title></rect>"
            )
    parts += [_line(zero, 0, zero, bottom), _line(zero - half, bottom, zero + half, bottom)]
    for side in (-1, 0, 1):
        parts.append(_text(zero + side * half, bottom + 14, f"{side * reach:+g}" if side else "0"))
    return _svg(_WIDTH, bottom + 20, "Effects on the log-odds", parts)


def _svg(width: int, height: int, title: str, parts: list[str]) -> str:
    box = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{title}"'
    return f"<svg {box}>{''.join(parts)}</svg>"


def _line(x1: float, y1: float, x2: float, y2: float, style: str = "") -> str:
    return f'<line x1="{x1:g}" y1="{y1:g}" x2="{x2:g}" y2="{y2:g}" stroke="#888" {style}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", tip: str = "") -> str:
    title = f"<title>{escape(tip)}</title>" if tip else ""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}{title}</text>'
