"""What an expert's rules are worth on adult: true ones with few rows, and a false one with many."""

import numpy as np

from common import data_folder, print_table
from ruleweave.tables.conditions import matches
from ruleweave_plugins.tasks.classify.evaluation import assess
from ruleweave_plugins.tasks.classify.examples import read_examples
from ruleweave_plugins.tasks.classify.learner import Learner
from ruleweave_plugins.tasks.classify.rules.advice import consult
from ruleweave_plugins.tasks.classify.rules.vocabulary import read_table_rules

RICH = "over_50K"
CAUSES = (
    "capital_gain > 7000",
    "age < 25",
    "marital_status = Never-married",
    "marital_status = Married-civ-spouse, education_num >= 13",
    "education_num <= 8",
)
FALSE_CAUSES = ("age < 25", "marital_status = Never-married", "occupation = Priv-house-serv")
DRAWS = {50: 20, 1000: 10, 16_000: 1}  # by the number of training rows


def measured(cause, examples, weight):
    """A rule whose probability is the share among these rows."""
    advice = consult(read_table_rules(f"{cause} -> {RICH}"), examples)
    codes = examples.labels.codes[matches(advice.rule_sets[0].cause, examples.table)]
    share = np.mean(codes == examples.classes.index(RICH))
    return f"{cause} -> {RICH} : {share:.1%} @ weight {weight}"


def compare(title, rules, pool, size, test):
    changes, plain, named = [], [], 0
    for seed in range(DRAWS[size]):
        drawn = pool.take(np.random.default_rng(seed).choice(len(pool.labels), size, replace=False))
        advised = Learner(rules=rules).fit(drawn)
        plain.append(assess(Learner().fit(drawn), test).log_loss)
        changes.append(assess(advised, test).log_loss - plain[-1])
        named += any(finding.verdict == "disagrees" for finding in advised.findings)
    figures = [f"{np.mean(plain):.3f}", f"{np.mean(changes):+.4f}", f"{max(changes):+.4f}"]
    return [title, size, *figures, f"{named} of {DRAWS[size]}"]


def main():
    folder = data_folder() / "tables"
    train, test = (
        read_examples(folder / f"adult-{part}.csv", "class") for part in ("train", "test")
    )
    others, pool = train.take(slice(16_000)), train.take(slice(16_000, None))
    rows = []
    for weight in (8, 100):
        rules = "\n".join(measured(cause, others, weight) for cause in CAUSES)
        for size in DRAWS:
            rows.append(compare(f"five true, weight {weight}", rules, pool, size, test))
    for cause in FALSE_CAUSES:
        rule = f"{cause} -> {RICH} : 90% @ weight 8"
        rows.append(compare(f"`{rule}`", rule, pool, 1000, test))
    header = ["rules", "training rows", "log-loss without", "mean change", "worst change", "named"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
