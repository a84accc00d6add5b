"""The re-expression learner against the author's C++, at its settings."""

import csv

import numpy as np
from PIL import Image

from common import data_folder, print_table, reference_scale
from ruleweave.compiled import cpu_seconds
from ruleweave.grids.bits import Bits, Variable
from ruleweave.options import choose
from ruleweave.tables.labels import Labels

# The C++'s options, expressions, seconds to learn, and seconds to transform and predict.
SHUTTLE = {"threshold": 100, "prune": 40}, 579, 5.5, 0.21 + 0.91
DIGITS16 = (
    {"threshold": 30, "prune": 12, "max_expressions": 500, "relations": "neighbours:width=16"},
    *(500, 1.33, 0.010 + 0.15),
)
INVADERS = {"threshold": 25, "prune": 8.75, "max_expressions": 113}, 113, 0.27
TEXT = {"threshold": 100, "prune": 40, "relations": "sequence"}, 194, 0.27
SHIFTED = (
    {
        "threshold": 200,
        "prune": 80,
        "max_expressions": 80,
        "relations": "neighbours:diagonals=false",
    },
    *(80, 23.4),
)


def encoder(options):
    return choose("encoder", {"name": "reexpression", **options}).plugin


def timed(work, repeats=5):
    """The result, and the least CPU time of some runs."""
    seconds = []
    for _ in range(repeats):
        started = cpu_seconds()
        result = work()
        seconds.append(cpu_seconds() - started)
    return result, min(seconds)


def read_rows(name):
    with (data_folder() / name).open() as file:
        return list(csv.reader(file))[1:]


def read_bits(name):
    """The training and test rows of a set, each as bits and labels."""
    parts = [np.array(read_rows(f"bits/{name}-{part}.csv")) for part in ("train", "test")]
    classes = np.unique(parts[0][:, -1])
    for part in parts:
        codes = np.searchsorted(classes, part[:, -1]).astype(np.int32)
        yield Bits.from_rows(part[:, :-1] == "1"), Labels(codes, len(classes))


def images(pixels):
    return Bits.from_arrays([Variable("pixel")], [pixels], ("image", "y", "x"))


def text(name):
    codes = np.frombuffer((data_folder() / "text" / name).read_bytes(), np.uint8)[None]
    letters = np.unique(codes)
    variables = [Variable(chr(letter), "char", exclusive=True) for letter in letters]
    return Bits.from_arrays(variables, [codes == letter for letter in letters], ("doc", "pos"))


def against(seconds, theirs):
    return f"{1000 * seconds:.1f} ms, {theirs * reference_scale() / seconds:.0f}x less"


def table_row(name, settings, strength):
    options, count, learning, applying = settings
    (train, labels), (test, answers) = read_bits(name)
    bayes = choose("predictor", {"name": "naive-bayes", "strength": strength, "temperature": 1})

    def learn():
        language = encoder(options).fit(train)
        return language, bayes.plugin.fit(language.transform(train), labels)

    (language, predictor), learned = timed(learn)
    scores, applied = timed(lambda: predictor.log_proba(language.transform(test)))
    error = np.mean(scores.argmax(axis=1) != answers.codes)
    expressions = f"{len(language.expressions)} ({count})"
    return [
        name,
        expressions,
        against(learned, learning),
        against(applied, applying),
        f"{error:.3%}",
    ]


def grid_row(name, bits, settings):
    options, count, learning = settings
    language, learned = timed(lambda: encoder(options).fit(bits))
    parse, parsed = timed(lambda: language.parse(bits))
    entropy = f"{language.first(0).parse(bits).entropy():,.0f} to {parse.entropy():,.0f}"
    expressions = f"{len(language.expressions)} ({count})"
    return [name, expressions, against(learned, learning), f"{1000 * parsed:.1f} ms", entropy]


def main():
    header = ["Bits", "Expressions (C++)", "Learning", "Transform and predict", "Test error"]
    print_table(header, [table_row("shuttle", SHUTTLE, 1), table_row("digits16", DIGITS16, 2)])
    screen = np.array(Image.open(data_folder() / "images/invaders.png").convert("1"))[None]
    rows = read_rows("tables/optdigits-train.csv")
    digits = (np.array([row[:-1] for row in rows]) == "1").reshape(-1, 16, 2, 16, 2)
    digits = digits.sum(axis=(2, 4)) >= 2  # the C++ works on them at 16 x 16
    print_table(
        ["Grid", "Expressions (C++)", "Learning", "Parsing", "Entropy, bits"],
        [
            grid_row("invaders", images(screen), INVADERS),
            grid_row("gpl-3.txt", text("gpl-3.txt"), TEXT),
            grid_row("shifted digits", images(digits), SHIFTED),
        ],
    )


if __name__ == "__main__":
    main()
