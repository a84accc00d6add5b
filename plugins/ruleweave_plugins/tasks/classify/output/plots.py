"""The report's plots, as inline SVG. Every label is escaped."""

from collections.abc import Sequence
from html import escape

import numpy as np

from ruleweave_plugins.tasks.classify.evaluation import Evaluation

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#555555", "#b8a800", "#882255", "#332288"),
)
_WIDTH, _LABELS, _LINE, _LONGEST = 440, 190, 20, 30
_BINS = 10


def colour(series: int) -> str:
    """The colour of one class's bars."""
    return COLOURS[series % len(COLOURS)]


def effect_plot(labels: Sequence[str], effects: Sequence[Sequence[float]], reach: float) -> str:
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


def calibration_plot(evaluation: Evaluation, focus: int | None) -> str:
    """How often the class `focus`, or else the likeliest, was right when given each chance."""
    proba, labels = evaluation.proba, evaluation.labels
    judged = proba.argmax(axis=1) if focus is None else np.full(len(proba), focus)
    chance = proba[np.arange(len(proba)), judged]
    bins = np.minimum(chance * _BINS, _BINS - 1).astype(np.intp)
    weight, stated, seen = (
        np.bincount(bins, labels.weights * each, _BINS)
        for each in (1.0, chance, judged == labels.codes)
    )
    left, top, side = 52, 14, 260
    parts = [_line(left, top + side, left + side, top, 'stroke-dasharray="4"')]
    parts += [_line(left, top, left, top + side), _line(left, top + side, left + side, top + side)]
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts.append(_text(left + tick * side, top + side + 18, f"{tick:g}"))
        parts.append(_text(left - 8, top + (1 - tick) * side + 4, f"{tick:g}", "end"))
    for at in np.flatnonzero(weight):
        x, y = stated[at] / weight[at], seen[at] / weight[at]
        parts.append(
            f'<circle cx="{left + x * side:.1f}" cy="{top + (1 - y) * side:.1f}" '
            f'r="{2 + 8 * (weight[at] / weight.max()) ** 0.5:.1f}" fill="{colour(0)}" '
            f'opacity="0.75"><title>predicted {x:.0%}, observed {y:.0%}</title></circle>'
        )
    parts.append(_text(left + side / 2, top + side + 36, "predicted probability"))
    parts.append(f'<g transform="rotate(-90)">{_text(-top - side / 2, 12, "observed share")}</g>')
    return _svg(left + side + 20, top + side + 44, "Calibration", parts)


def _svg(width: int, height: int, title: str, parts: list[str]) -> str:
    box = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{title}"'
    return f"<svg {box}>{''.join(parts)}</svg>"


def _line(x1: float, y1: float, x2: float, y2: float, style: str = "") -> str:
    return f'<line x1="{x1:g}" y1="{y1:g}" x2="{x2:g}" y2="{y2:g}" stroke="#888" {style}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", tip: str = "") -> str:
    title = f"<title>{escape(tip)}</title>" if tip else ""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}{title}</text>'
