"""`task = "thresholds"`: the article's graphs of a table's classifier against the threshold."""

import csv
import io
from pathlib import Path
from typing import Annotated, Any

import attrs
import numpy as np

from ruleweave.compiled import cpu_seconds
from ruleweave.errors import InputError
from ruleweave.files import check_writable, replacing, write_text
from ruleweave.options import Choice, choose, plain
from ruleweave_plugins.tasks.classify.costs import cost_matrix
from ruleweave_plugins.tasks.classify.evaluation import assess
from ruleweave_plugins.tasks.classify.examples import Examples, read_examples, read_test_examples
from ruleweave_plugins.tasks.classify.folds import splits
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.reading.files import TableFile
from ruleweave_toolkit.text_table import text_table

_PANELS = {
    "entropy": "entropy of the class (bits a row)",
    "error": "error",
    "cost": "cost a row",
    "expressions": "expressions",
    "learn_seconds": "time to learn (s)",
    "predict_microseconds": "time to predict a row (µs)",
}
Row = dict[str, Any]


@attrs.frozen(kw_only=True)
class ThresholdsTask:
    """Fit `encoder` and `predictor` at each of the `thresholds`, and measure them.

    The measures are taken on the training rows, and on a `test` file or else on `folds` held-out
    folds. `costs` are those of classifying; without them each mistake costs 1.
    """

    data: Path
    target: str
    test: Path | None = None
    reader: Annotated[Choice, "reader"] | None = None
    formats: dict[str, str] = attrs.Factory(dict)
    thresholds: tuple[float, ...] = (5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0)
    encoder: Annotated[Choice, "encoder"] = attrs.Factory(lambda: choose("encoder", "reexpression"))
    predictor: Annotated[Choice, "predictor"] = attrs.Factory(
        lambda: choose("predictor", "naive-bayes")
    )
    costs: dict[str, Any] = attrs.Factory(dict)
    folds: int = attrs.field(default=5, validator=attrs.validators.ge(2))
    seed: int = attrs.field(
        default=0, validator=[attrs.validators.ge(0), attrs.validators.lt(2**32)]
    )

    def check(self) -> None:
        """Read the data, and try the options."""
        if not self.thresholds or min(self.thresholds) <= 0:
            raise InputError("expected a list of numbers above 0", "thresholds")
        for threshold in self.thresholds:
            self._learner(threshold)
        cost_matrix(self.costs, self._splits()[0][0].classes)

    def run(self, out: Path) -> str:
        """Write thresholds.csv and thresholds.png."""
        check_writable(out / "thresholds.csv", self.data, self.test)
        pairs = self._splits()
        self._measure(min(self.thresholds), pairs[:1])  # so that no time includes an import
        rows = [row for each in sorted(self.thresholds) for row in self._measure(each, pairs)]
        table = io.StringIO()
        writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(out / "thresholds.csv", table.getvalue())
        _draw(rows, out / "thresholds.png")
        header = ["threshold", "expressions", "test entropy", "test error", "test cost"]
        cells = ["{threshold:g}", "{expressions:.0f}", "{entropy:.3f}", "{error:.2%}", "{cost:.3f}"]
        lines = [[cell.format(**row) for cell in cells] for row in rows if row["rows"] == "test"]
        return text_table([header, *lines], left=())

    def _learner(self, threshold: float) -> Learner:
        encoder = choose("encoder", plain(self.encoder) | {"threshold": threshold})
        return Learner(encoder, self.predictor, costs=self.costs)

    def _splits(self) -> list[tuple[Examples, Examples]]:
        examples = read_examples(TableFile(self.data, self.reader, self.formats), self.target)
        if self.test:
            kinds, formats = examples.table.kinds, examples.table.formats
            test = read_test_examples(
                TableFile(self.test, self.reader),
                self.target,
                examples.classes,
                lambda sheet: sheet.table(kinds, formats),
            )
            return [(examples, test)]
        folds = splits(examples.labels, self.folds, self.seed)
        return [(examples.take(train), examples.take(test)) for train, test in folds]

    def _measure(self, threshold: float, pairs: list[tuple[Examples, Examples]]) -> list[Row]:
        """The means over the splits, on training rows and on test rows."""
        figures = np.zeros((2, len(_PANELS)))
        for split in pairs:
            started = cpu_seconds()
            classifier = self._learner(threshold).fit(split[0])
            learning = cpu_seconds() - started
            expressions = len(
                getattr(getattr(classifier.model, "encoder", None), "expressions", ())
            )
            for sums, examples in zip(figures, split, strict=True):
                started = cpu_seconds()
                found = assess(classifier, examples)
                predicting = 1e6 * (cpu_seconds() - started) / len(examples.labels)
                cost = found.error if found.cost is None else found.cost
                sums += (
                    found.log_loss / np.log(2),
                    found.error,
                    cost,
                    expressions,
                    learning,
                    predicting,
                )
        return [
            {
                "threshold": threshold,
                "rows": name,
                **dict(zip(_PANELS, means.round(6), strict=True)),
            }
            for name, means in zip(("training", "test"), figures / len(pairs), strict=True)
        ]


def _draw(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6), layout="constrained")
    for panel, (key, title) in zip(figure.subplots(2, 3).flat, _PANELS.items(), strict=True):
        is_shared = key in ("expressions", "learn_seconds")
        for name, style in (("training", "s--C1"), ("test", "o-C0"))[: 1 if is_shared else 2]:
            points = np.array([(row["threshold"], row[key]) for row in rows if row["rows"] == name])
            panel.plot(*points.T, style, label=f"{name} rows")
        panel.set(title=title, xlabel="threshold (bits)", xscale="log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.3)
        if key not in ("entropy", "error", "cost"):
            panel.set_ylim(0, 1.1 * panel.get_ylim()[1])
    figure.axes[0].legend(frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=120)
