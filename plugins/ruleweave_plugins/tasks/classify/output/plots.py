"""The report's plots, as inline SVG. Every label is escaped."""

from collections.abc import Sequence
from html import escape

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#555555", "#b8a800", "#882255", "#332288"),
)
_WIDTH, _LABELS, _LINE, _LONGEST = 440, 190, 20, 30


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


def _svg(width: int, height: int, title: str, parts: list[str]) -> str:
    box = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{title}"'
    return f"<svg {box}>{''.join(parts)}</svg>"


def _line(x1: float, y1: float, x2: float, y2: float, style: str = "") -> str:
    return f'<line x1="{x1:g}" y1="{y1:g}" x2="{x2:g}" y2="{y2:g}" stroke="#888" {style}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", tip: str = "") -> str:
    title = f"<title>{escape(tip)}</title>" if tip else ""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}{title}</text>'
