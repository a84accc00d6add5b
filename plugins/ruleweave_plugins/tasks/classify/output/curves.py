"""The report's calibration, ROC and precision-recall plots, as inline SVG."""

from html import escape

import numpy as np

from ruleweave_plugins.tasks.classify.held_out import Evaluation
from ruleweave_plugins.tasks.classify.measures import Floats, Ranking

_LEFT, _TOP, _SIDE = 48, 10, 230
_BINS = 10
_INK = "#0072b2"


def calibration_plot(evaluation: Evaluation) -> str:
    """How often the positive class, or else the likeliest, was right when given each chance."""
    proba, labels, focus = evaluation.proba, evaluation.labels, evaluation.focus
    judged = proba.argmax(axis=1) if focus is None else np.full(len(proba), focus)
    chance = proba[np.arange(len(proba)), judged]
    bins = np.minimum(chance * _BINS, _BINS - 1).astype(np.intp)
    weight, stated, seen = (
        np.bincount(bins, labels.weights * each, _BINS)
        for each in (1.0, chance, judged == labels.codes)
    )
    parts = [_dashes(0, 1)]
    for at in np.flatnonzero(weight):
        x, y = stated[at] / weight[at], seen[at] / weight[at]
        radius = 2 + 8 * (weight[at] / weight.max()) ** 0.5
        parts.append(
            f'<circle cx="{_x(x):.1f}" cy="{_y(y):.1f}" r="{radius:.1f}" fill="{_INK}" '
            f'opacity="0.75"><title>predicted {x:.0%}, observed {y:.0%}</title></circle>'
        )
    return _square("Calibration", "predicted probability", "observed share", parts)


def roc_plot(ranking: Ranking) -> str:
    """Recall against the false positive rate, at every threshold."""
    across, up = (np.append(0, each / each[-1]) for each in (ranking.false_alarms, ranking.hits))
    return _square(
        "ROC curve", "false positive rate", "recall", [_dashes(0, 1), _curve(across, up)]
    )


def precision_recall_plot(ranking: Ranking) -> str:
    """Precision against recall, in the steps whose area is the average precision."""
    recall = np.append(0, ranking.hits / ranking.hits[-1])
    precision = ranking.hits / (ranking.hits + ranking.false_alarms)
    curve = _curve(recall.repeat(2)[1:-1], precision.repeat(2))
    guessing = _dashes(precision[-1], precision[-1])
    return _square("Precision-recall curve", "recall", "precision", [guessing, curve])


def _x(share: float) -> float:
    return _LEFT + share * _SIDE


def _y(share: float) -> float:
    return _TOP + (1 - share) * _SIDE


def _curve(across: Floats, up: Floats) -> str:
    """A line through the points, with one point to a pixel however many rows there are."""
    pixels = np.round(np.array([across, up]) * _SIDE)
    moved = np.append(True, np.diff(pixels).any(axis=0))
    points = " ".join(f"{_LEFT + x:g},{_TOP + _SIDE - y:g}" for x, y in pixels.T[moved])
    return f'<polyline points="{points}" fill="none" stroke="{_INK}" stroke-width="2"/>'


def _dashes(start: float, end: float) -> str:
    ends = f'x1="{_x(0)}" y1="{_y(start):.1f}" x2="{_x(1)}" y2="{_y(end):.1f}"'
    return f'<line {ends} stroke="#888" stroke-dasharray="4"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def _square(title: str, across: str, up: str, parts: list[str]) -> str:
    """Axes from 0 to 1, around these parts."""
    axes = [f'<path d="M{_x(0)} {_y(1)}V{_y(0)}H{_x(1)}" fill="none" stroke="#888"/>']
    for tick in (0, 0.25, 0.5, 0.75, 1):
        axes.append(_text(_x(tick), _y(0) + 18, f"{tick:g}"))
        axes.append(_text(_x(0) - 8, _y(tick) + 4, f"{tick:g}", "end"))
    axes.append(_text(_x(0.5), _y(0) + 36, across))
    axes.append(f'<g transform="rotate(-90)">{_text(-_y(0.5), 11, up)}</g>')
    width, height = _x(1) + 14, _y(0) + 44
    box = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{title}"'
    return f"<svg {box}>{''.join(axes + parts)}</svg>"
