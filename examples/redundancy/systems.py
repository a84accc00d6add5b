"""Systems of 64 inputs that repeat each other, and the log-loss of predicting their output.

    python systems.py plot.png    draws log-loss against the number of samples
    python systems.py data.csv    writes one system's samples

Each input either depends on the output directly or, with
the chance called redundancy, is a noisy copy of an earlier input. So the inputs form trees, and
the exact probability of the output, which gives the ideal entropy, needs only their roots.
"""

import sys
from dataclasses import dataclass

import numpy as np

INPUTS = 64
REDUNDANCIES = (0.2, 0.4, 0.6, 0.8)
SAMPLES = (64, 256, 1024, 4096)
METHODS = {
    "re-expression": ("reexpression", "naive-bayes"),
    "naive Bayes, tempered": ("bins", "naive-bayes"),
    "plain naive Bayes": ("bins", "naive-bayes:temperature=1"),
}


@dataclass
class System:
    prior: float  # of the output being 1
    parents: np.ndarray  # the input that each input copies, or -1
    flips: np.ndarray  # the chance that a copy is wrong
    chances: np.ndarray  # of a root being 1, for each output: shape (2, inputs)

    def draw(self, count, rng):
        """Inputs of shape (count, 64), and outputs."""
        outputs = (rng.random(count) < self.prior).astype(int)
        inputs = rng.random((count, INPUTS)) < self.chances[outputs]
        for child in np.flatnonzero(self.parents >= 0):
            wrong = rng.random(count) < self.flips[child]
            inputs[:, child] = inputs[:, self.parents[child]] ^ wrong
        return inputs.astype(int), outputs

    def truth(self, inputs):
        """The exact chance that the output is 1."""
        roots = self.parents < 0
        chances = np.where(inputs[:, None], self.chances, 1 - self.chances)[..., roots]
        zero, one = (chances.prod(axis=2) * [1 - self.prior, self.prior]).T
        return one / (zero + one)


def random_system(redundancy, rng):
    copies = rng.random(INPUTS) < redundancy
    parents = np.where(copies, np.floor(rng.random(INPUTS) * np.arange(INPUTS)), -1).astype(int)
    parents[0] = -1
    sway = rng.normal(0, 1.5 / np.sqrt(np.sum(parents < 0)), INPUTS)  # alike in all, at any rate
    odds = np.exp(rng.normal(0, 0.5, INPUTS) + np.array([-sway, sway]))
    return System(rng.uniform(0.2, 0.5), parents, rng.uniform(0, 0.1, INPUTS), odds / (1 + odds))


def bits(chances, outputs):
    """Log-loss in bits."""
    return float(-np.log2(np.where(outputs, chances, 1 - chances).clip(1e-15)).mean())


def measure(redundancy, systems=10, tests=2000):
    """Mean log-loss of each method at each number of samples, on fresh samples."""
    from ruleweave.sklearn import RuleClassifier

    losses = {name: np.zeros(len(SAMPLES)) for name in (*METHODS, "ignoring the inputs", "ideal")}
    for seed in range(systems):
        rng = np.random.default_rng(seed)
        system = random_system(redundancy, rng)
        (inputs, outputs), (fresh, answers) = (
            system.draw(max(SAMPLES), rng),
            system.draw(tests, rng),
        )
        losses["ideal"] += bits(system.truth(fresh), answers)
        for index, count in enumerate(SAMPLES):
            losses["ignoring the inputs"][index] += bits(outputs[:count].mean(), answers)
            for name, (encoder, predictor) in METHODS.items():
                model = RuleClassifier(encoder=encoder, predictor=predictor)
                model.fit(inputs[:count], outputs[:count])
                losses[name][index] += bits(model.predict_proba(fresh)[:, 1], answers)
    return {name: total / systems for name, total in losses.items()}


def plot(path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, len(REDUNDANCIES), sharey=True)
    for panel, redundancy in zip(panels, REDUNDANCIES, strict=True):
        styles = ("o-C0", "s-C1", "^-C3", ":k", "--k")
        for (name, losses), style in zip(measure(redundancy).items(), styles, strict=True):
            panel.plot(SAMPLES, losses, style, label=name)
        panel.set(title=f"redundancy {redundancy}", xlabel="training samples", xscale="log")
        panel.set_xticks(SAMPLES, map(str, SAMPLES))
        panel.minorticks_off()
    panels[0].set(ylabel="log-loss (bits)", yscale="log")
    panels[0].set_yticks(ticks := [0.6, 0.8, 1, 1.5, 2, 3], map(str, ticks))
    panels[0].minorticks_off()
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=120)


def write(path, redundancy=0.6, count=512):
    rng = np.random.default_rng(0)
    rows = np.column_stack(random_system(redundancy, rng).draw(count, rng))
    header = ",".join([*(f"x{index}" for index in range(INPUTS)), "output"])
    np.savetxt(path, rows, "%d", ",", header=header, comments="")


if __name__ == "__main__":
    (write if sys.argv[1].endswith(".csv") else plot)(sys.argv[1])
