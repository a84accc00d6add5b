"""An evaluation as tables, for the screen and for the report."""

from collections.abc import Iterator

from ruleweave.tables.conditions import format_name
from ruleweave_plugins.tasks.classify.held_out import Evaluation
from ruleweave_plugins.tasks.classify.output.show import WIDTH, Section

_TITLES = {"log_loss": "log-loss", "auc": "AUC", "average_precision": "average precision"}
_DECIMALS = {"error": ".2%", "log_loss": ".4f", "cost": ".4f"}


def summary(evaluation: Evaluation) -> str:
    """Every table, as text."""
    return "\n\n".join(map(str, sections(evaluation)))


def sections(evaluation: Evaluation) -> Iterator[Section]:
    """The measures and the confusion matrix, then whichever other tables say something."""
    yield _measures(evaluation)
    yield _confusion(evaluation)
    if len(evaluation.classes) > 2:
        yield _classes(evaluation)
    if evaluation.ranking and (thresholds := _thresholds(evaluation)).rows:
        yield thresholds
    if evaluation.periods:
        yield _periods(evaluation)


def positive_name(evaluation: Evaluation) -> str | None:
    """The positive class, as a rule file writes it."""
    return None if evaluation.focus is None else format_name(evaluation.classes[evaluation.focus])


def _measures(evaluation: Evaluation) -> Section:
    positive = positive_name(evaluation)
    rows = []
    for name, value in evaluation.measures().items():
        if value is None:
            continue
        title = _TITLES.get(name, name)
        if name in ("auc", "average_precision"):
            title += f" of {positive}" if positive else ", mean of the classes"
        interval = " to ".join(_figure(name, end) for end in evaluation.intervals[name])
        rows.append(
            [title, _figure(name, value), interval, _figure(name, evaluation.baseline[name])]
        )
    title = f"Measured on {len(evaluation.labels):,} rows ({evaluation.method})"
    return Section(title, ["", "model", "95% interval", "ignoring the columns"], rows)


def _confusion(evaluation: Evaluation) -> Section:
    names = [format_name(name) for name in evaluation.classes]
    header = names
    if max(map(len, names)) + sum(len(name) + 2 for name in names) + 2 > WIDTH:
        header = [f"#{number}" for number in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(header, names, strict=True)]
    pairs = zip(names, evaluation.confusion, strict=True)
    rows = [[name, *map(_count, counts)] for name, counts in pairs]
    return Section("Confusion matrix (rows are true classes)", ["", *header], rows)


def _classes(evaluation: Evaluation) -> Section:
    rows = [
        [
            format_name(each["class"]),
            _count(each["rows"]),
            *(_percent(each[key]) for key in ("precision", "recall")),
            *(_figure(key, each[key]) for key in ("auc", "average_precision")),
        ]
        for each in evaluation.by_class
    ]
    header = ["", "rows", "precision", "recall", "AUC", "average precision"]
    return Section("Each class against the rest", header, rows)


def _thresholds(evaluation: Evaluation) -> Section:
    """A threshold that flags the same rows as the one below it is left out."""
    shares = ["flagged", "precision", "recall", "false_positive_rate"]
    table = evaluation.thresholds()
    costs = ["cost"] if "cost" in table[0] else []
    rows, last = [], None
    for each in table:
        if each["flagged"] not in (last, 0):
            figures = [_percent(each[key]) for key in shares] + [_figure(c, each[c]) for c in costs]
            rows.append([f"{each['threshold']:g}", *figures])
        last = each["flagged"]
    header = ["threshold", *(key.replace("_", " ") for key in shares), *costs]
    title = f"Flagging the rows where p({positive_name(evaluation)}) is at least a threshold"
    return Section(title, header, rows)


def _periods(evaluation: Evaluation) -> Section:
    rows = [
        [
            *ends,
            f"{len(each.labels):,}",
            *(_figure(name, each.measures()[name]) for name in ("error", "auc", "log_loss")),
            _figure("log_loss", each.baseline["log_loss"]),
        ]
        for ends, each in zip(evaluation.periods, evaluation.by_fold, strict=True)
    ]
    header = ["from", "to", "rows", "error", "AUC", "log-loss", "ignoring the columns"]
    return Section("Each period, predicted from the ones before it", header, rows, (0, 1))


def _figure(name: str, value: float | None) -> str:
    return "" if value is None else format(value, _DECIMALS.get(name, ".3f"))


def _percent(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if weight % 1 == 0 else f"{weight:,.1f}"
