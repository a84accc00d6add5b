"""An experiment's figures: learning curves, and totals by environment or by number of rules."""

import itertools
import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ruleweave.files import check_writable, replacing
from ruleweave_plugins.tasks.experiment.grid import NO_RULES
from ruleweave_plugins.tasks.experiment.knowledge import Draw
from ruleweave_plugins.tasks.experiment.sample import Sample
from ruleweave_plugins.tasks.experiment.statistics import Values, mean_of

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
MARKERS = "osD^vPX"
DASHES = ("-", "-.", ":")
POINTS = 12, 40  # along a curve: fewer, and so wider spans, with few runs
MAX_PANELS = 60
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # labels are users' text
    "text.usetex": False,
    "pdf.fonttype": 42,
}


def draw(samples: Sequence[Sample], out: Path) -> None:
    """Write `curves` and, if there is something to compare along, `totals`, as PNG and PDF."""
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        for name, figure in (("curves", _curves(samples)), ("totals", _totals(samples))):
            for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                if figure is None:
                    check_writable(out / f"{name}.{kind}")
                    (out / f"{name}.{kind}").unlink(missing_ok=True)  # an earlier config's
                    continue
                with replacing(out / f"{name}.{kind}") as file:
                    dpi = 200 if len(figure.axes) <= 12 else 100
                    figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)
                figure.set_layout_engine("none")  # laid out once


def _curves(samples: Sequence[Sample]) -> Figure | None:
    most = {_family(each): _count(each) for each in samples}  # of drawn rules, only the most
    shown = [each for each in samples if _count(each) == most[_family(each)]]
    panels, styles = _grouped(shown, _where), _Styles(shown, _series)
    figure = Figure(layout="constrained")
    for axes, members in _panels(figure, panels):
        for sample in members:
            (_floor if sample.condition.is_floor else _curve)(axes, sample, styles)
        if members[0].has_goal:
            axes.set(xlabel="goal", ylabel="steps to the goal", xscale="log", yscale="log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter(NullFormatter())
            _plain_log_ticks(axes)
        else:
            axes.set(xlabel="step", ylabel="reward per step")
        axes.margins(x=0)
    return _with_legend(figure)


def _curve(axes: Axes, sample: Sample, styles: "_Styles") -> None:
    along, curves = sample.curves()
    spacing = np.geomspace if sample.has_goal else np.linspace
    points = int(np.clip(2 * math.sqrt(len(curves)), *POINTS))
    edges = {0, *np.rint(spacing(1, len(along), points)).astype(int).tolist(), *_stages(sample)}
    spans = list(itertools.pairwise(sorted(edge for edge in edges if edge <= len(along))))
    curve = sample.estimate(_over(spans, curves))
    x, style = [along[a:b].mean() for a, b in spans], styles(sample)
    axes.plot(x, curve.mean, **{**style, "marker": style["marker"] if len(x) == 1 else ""})
    low = curve.mean - curve.margin
    _band(axes, x, np.maximum(low, 1) if sample.has_goal else low, curve.mean + curve.margin, style)


def _floor(axes: Axes, sample: Sample, styles: "_Styles") -> None:
    """The oracle does not learn, so it is level until the machine changes."""
    along, curves = sample.curves()
    edges = [0, *(edge for edge in _stages(sample) if edge < len(along)), len(along)]
    spans = list(itertools.pairwise(edges))
    levels = sample.estimate(_over(spans, curves))
    x = [along[index] for a, b in spans for index in (a, b - 1)]
    axes.plot(x, np.repeat(levels.mean, 2), **{**styles(sample), "marker": ""})


def _over(spans: Sequence[tuple[int, int]], curves: Values) -> Values:
    return np.stack([mean_of(curves[:, a:b], 1) for a, b in spans], axis=1)


def _stages(sample: Sample) -> list[int]:
    change = getattr(sample.condition.setting.places[0], "change", None)
    return [change[0]] if change else []


def _totals(samples: Sequence[Sample]) -> Figure | None:
    if any(map(_count, samples)):
        return _by_rules(samples)
    return _by_environment(samples) if len(_grouped(samples, _environment)) > 1 else None


def _by_rules(samples: Sequence[Sample]) -> Figure | None:
    drawn = [each for each in samples if _count(each)]
    plain = {_who(each): each for each in samples if _family(each) == NO_RULES}
    figure, styles = Figure(layout="constrained"), _Styles(drawn, _family)
    for axes, members in _panels(figure, _grouped(drawn, _kind_and_who)):
        start = [plain[_who(members[0])]] if _who(members[0]) in plain else []
        for line in _grouped(members, _family).values():
            is_fixed = getattr(line[0].condition.advice.rules, "weight", None) is None
            look = {} if is_fixed else {"linestyle": ":", "markerfacecolor": "none", "ms": 6}
            _line(axes, list(map(_count, start + line)), start + line, styles(line[0]) | look)
        for floor in (
            s for s in samples if s.condition.is_floor and _where(s) == _where(members[0])
        ):
            axes.axhline(floor.totals.mean[0], **{**styles(floor), "marker": ""})
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        _label_totals(axes, members, "rules given")
    return _with_legend(figure)


def _sensors(sample: Sample) -> str:
    sensors = sample.condition.sensors
    return sensors if sample.has_goal else f"{sensors}, by reward"


def _by_environment(samples: Sequence[Sample]) -> Figure | None:
    figure, styles = Figure(layout="constrained"), _Styles(samples, _series)
    panels = _grouped(samples, _sensors)
    for axes, members in _panels(
        figure, panels, max(3.6, len(_grouped(samples, _environment)) / 5)
    ):
        names = list(_grouped(members, _environment))
        for line in _grouped(members, _series).values():
            style = {**styles(line[0]), "linestyle": ""}
            _line(axes, [names.index(_environment(each)) for each in line], line, style)
        axes.set_xticks(range(len(names)), _shortened(names), rotation=90)
        _label_totals(axes, members, "")
    return _with_legend(figure)


def _line(axes: Axes, x: list[int], samples: Sequence[Sample], style: dict[str, Any]) -> None:
    means, margins = np.array([(each.totals.mean[0], each.totals.margin[0]) for each in samples]).T
    axes.plot(x, means, **style)
    low = np.maximum(means - margins, 1) if samples[0].has_goal else means - margins
    if style["linestyle"]:
        _band(axes, x, low, means + margins, style)
    else:
        axes.vlines(x, low, means + margins, color=style["color"], linewidth=0.8)


def _label_totals(axes: Axes, samples: Sequence[Sample], xlabel: str) -> None:
    if not samples[0].has_goal:
        axes.set(xlabel=xlabel, ylabel="return")
        return
    goals = samples[0].condition.jobs[0].goals
    axes.set(
        xlabel=xlabel, ylabel=f"steps for {goals:,} goal{'s' if goals > 1 else ''}", yscale="log"
    )
    _plain_log_ticks(axes)


def _band(axes: Axes, x: Sequence[float], low: Values, high: Values, style: dict[str, Any]) -> None:
    axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _plain_log_ticks(axes: Axes) -> None:
    """Round numbers on the y axis, which turns linear if its range is narrow."""
    low, high = axes.get_ylim()
    lowest = min(float(np.nanmin(np.asarray(line.get_ydata(), float))) for line in axes.lines)
    axes.set_ylim(low := max(low, 0.7 * lowest), high)  # a wide band must not squeeze the lines
    if high < 3 * low:
        axes.set_yscale("linear")
        axes.yaxis.set_major_formatter("{x:,.10g}")
        return
    steps = (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axes.yaxis.set_major_locator(LogLocator(subs=steps if high < 1000 * low else (1,)))
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.yaxis.set_minor_locator(LogLocator(subs=()))


def _panels(
    figure: Figure, panels: dict[str, list[Sample]], width: float = 3.6
) -> Iterator[tuple[Axes, list[Sample]]]:
    titles = list(panels)[:MAX_PANELS]
    if len(panels) > MAX_PANELS:
        figure.suptitle(f"The first {MAX_PANELS} of {len(panels)} panels; the CSV files hold all")
    even = 2 * math.ceil(math.sqrt(len(titles)) / 2)  # keeps a pair of sensors side by side
    columns = (
        len(titles) if len(titles) <= 3 else min(even, even + 2, key=lambda n: -len(titles) % n)
    )
    rows = math.ceil(len(titles) / max(columns, 1))
    figure.set_size_inches(max(min(width, 20) * columns, 4.8), 2.8 * rows + 0.6)
    for index, title in enumerate(titles, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(textwrap.fill(title, 40, max_lines=3))
        yield axes, panels[title]


def _with_legend(figure: Figure) -> Figure | None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    if not lines:
        return None
    labels = [textwrap.fill(label, 60, max_lines=2) for label in lines]
    room = max(1, int(figure.get_figwidth() / (0.6 + 0.06 * max(map(len, labels)))))
    figure.set_figheight(figure.get_figheight() + 0.2 * ((len(labels) - 1) // room))
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=room)
    return figure


class _Styles:
    """Gives a series the same look in every panel."""

    def __init__(self, samples: Sequence[Sample], series: Callable[[Sample], str]) -> None:
        self._series = series
        self._members = _grouped((s for s in samples if not s.condition.is_floor), series)

    def __call__(self, sample: Sample) -> dict[str, Any]:
        if sample.condition.is_floor:
            label = f"floor ({sample.condition.agent})"
            return {"label": label, "color": "black", "linestyle": "--", "marker": "_", "lw": 1}
        name = self._series(sample)
        turn, index = divmod(list(self._members).index(name), len(COLOURS))
        short = sum(each.short for each in self._members[name])
        return {
            "label": f"{name} ({short} ran out of steps)" if short else name,
            "color": COLOURS[index],
            "linestyle": DASHES[turn % len(DASHES)],
            "marker": MARKERS[(index + turn) % len(MARKERS)],
        }


def _grouped(samples: Iterable[Sample], key: Callable[[Sample], str]) -> dict[str, list[Sample]]:
    groups: dict[str, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(key(sample), []).append(sample)
    return groups


def _shortened(labels: Sequence[str]) -> list[str]:
    """Without the parts that all of them have."""
    parts = [label.split(":") for label in labels]
    common = set(parts[0]).intersection(*parts)
    return [(":".join(p for p in each if p not in common) or each[0])[:40] for each in parts]


def _environment(sample: Sample) -> str:
    return sample.condition.setting.label


def _where(sample: Sample) -> str:
    return f"{_environment(sample)}, {sample.condition.sensors}"


def _who(sample: Sample) -> str:
    return f"{sample.condition.agent} on {_where(sample)}"


def _kind_and_who(sample: Sample) -> str:
    kind = "true" if getattr(sample.condition.advice.rules, "true", True) else "false"
    return f"{kind} rules: {_who(sample)}"


def _series(sample: Sample) -> str:
    agent, rules = sample.condition.agent, sample.condition.advice.label
    return agent if rules == NO_RULES else f"{agent} + {rules}"


def _family(sample: Sample) -> str:
    return sample.condition.advice.family


def _count(sample: Sample) -> int:
    rules = sample.condition.advice.rules
    return rules.count if isinstance(rules, Draw) else 0
