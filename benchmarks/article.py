"""The article's pipeline on StatLog's sets by nested cross-validation, beside plain naive Bayes."""

import attrs
import numpy as np

from common import data_folder, print_table
from ruleweave_plugins.tasks.classify.evaluation import cross_validate
from ruleweave_plugins.tasks.classify.examples import read_examples
from ruleweave_plugins.tasks.classify.learner import Learner

# StatLog's folds and costs (Michie, Spiegelhalter and Taylor 1994), and the article's figure.
SETS = {
    "german": (10, {"bad": 5}, 0.516),
    "australian": (10, None, 0.128),
    "heart": (9, {"present": 5}, 0.344),
}
THRESHOLDS = (1e9, 160, 80, 40, 20, 10)
SEEDS = range(5)


@attrs.frozen
class Nested:
    """A learner that picks its threshold by cross-validation within its own training rows."""

    costs: dict | None

    def fit(self, examples):
        encoders = (f"reexpression:threshold={threshold}" for threshold in THRESHOLDS)
        learners = [Learner(encoder, "naive-bayes", costs=self.costs) for encoder in encoders]
        return min(learners, key=lambda each: cross_validate(each, examples).log_loss).fit(examples)


def measure(learner, examples, folds):
    runs = [cross_validate(learner, examples, folds, seed) for seed in SEEDS]
    figures = [run.error if run.cost is None else run.cost for run in runs]
    loss = np.mean([run.log_loss for run in runs])
    return f"{np.mean(figures):.3f} ± {np.std(figures):.3f} ({loss:.3f})"


def main():
    rows = []
    for name, (folds, costs, published) in SETS.items():
        examples = read_examples(data_folder() / "tables" / f"{name}.csv", "class")
        learners = [
            Learner("bins", "naive-bayes:temperature=1", costs=costs),
            Learner("bins", "naive-bayes", costs=costs),
            Learner("reexpression", "naive-bayes", costs=costs),
            Nested(costs),
        ]
        figures = [measure(learner, examples, folds) for learner in learners]
        rows.append([name, "cost" if costs else "error", *figures, published])
    plain = ["plain naive Bayes", "with a temperature"]
    print_table(["set", "measure", *plain, "re-expression", "nested threshold", "article"], rows)


if __name__ == "__main__":
    main()
