"""Adding and dropping one logit's own features, with all its other weights free to adjust."""

import attrs
import numpy as np

from ruleweave.compiled import Floats
from ruleweave_toolkit.logistic.design import Covers
from ruleweave_toolkit.logistic.regression import Regression


class Candidates:
    """Features that a logit might gain, given on the rows of its sample.

    Each is judged by the part of it that the present and the `chosen` features cannot imitate:
    `slopes` and `curvatures` are those of the log of the posterior along that part.
    """

    def __init__(self, model: Regression, index: int, covers: Covers, precision: float) -> None:
        self._model, self._index, self._precision = model, index, precision
        logit = model.logits[index]
        sample, features = logit.sample, model.sampled_features(logit)
        roots = np.sqrt(sample.curvature)
        pulls = (model.residuals(index)[sample.rows] * sample.weights / roots).astype(np.float32)
        self._scaled = covers.astype(np.float32)
        self._scaled *= roots.astype(np.float32)
        self._overlaps = (self._scaled @ features).astype(np.float64)
        self._imitations = self._overlaps @ logit.covariance
        remaining = pulls @ features - logit.precision * logit.weights
        self.slopes: Floats = self._scaled @ pulls - self._imitations @ remaining
        sizes = self._scaled @ roots.astype(np.float32)
        self._floor = precision + 1e-4 * sizes.astype(np.float64)  # above the rounding error
        self.curvatures: Floats = sizes - (self._imitations * self._overlaps).sum(axis=1)
        self.curvatures += self._floor
        self.chosen: list[int] = []
        self._factor: list[Floats] = []
        self._steps: list[float] = []

    def gains(self) -> Floats:
        """The nats of posterior that each would add."""
        gains: Floats = self.slopes**2 / (2 * np.maximum(self.curvatures, self._floor))
        gains[self.chosen] = -np.inf
        return gains

    def weight_costs(self) -> Floats:
        """The nats that it would take to state each one's weight: Occam's factor."""
        return np.asarray(np.log(np.maximum(self.curvatures, self._floor) / self._precision) / 2)

    def choose(self, place: int) -> None:
        """Judge the rest as if this one were in the model: a step of Cholesky's method."""
        root = np.sqrt(max(self.curvatures[place], self._floor[place]))
        shared = self._scaled @ self._scaled[place] - self._imitations @ self._overlaps[place]
        for earlier in self._factor:
            shared -= earlier * earlier[place]
        shared /= root
        shared[place] = root
        self._steps.append(self.slopes[place] / root)
        self.slopes -= shared * self._steps[-1]
        self.curvatures -= shared**2
        self._factor.append(shared)
        self.chosen.append(place)

    def admit(self, covers: Covers) -> None:
        """Add the chosen features, given on all rows, and step towards their best weights."""
        model, index, count = self._model, self._index, len(self.chosen)
        logit = model.logits[index]
        root = np.linalg.inv(np.triu(np.array(self._factor)[:, self.chosen]))
        spread = np.vstack([-self._imitations[self.chosen].T, np.eye(count)]) @ root
        covariance = spread @ spread.T
        covariance[:-count, :-count] += logit.covariance
        logit.covariance = covariance
        logit.own = np.vstack([logit.own, covers])
        logit.weights = np.append(logit.weights, np.zeros(count))
        logit.precision = np.append(logit.precision, np.full(count, self._precision))
        direction = spread @ np.array(self._steps)
        change = model.scores_along(index, direction)
        for size in (1.0, 0.5, 0.25, 0.1):
            if _step(model, index, size * direction, size * change).cost < 0:
                model.move(index, size * direction, size * change)
                model.set_scores(model.scores)
                break


@attrs.frozen(eq=False)
class Step:
    """A change of one logit's weights and scores, and the nats of posterior that it loses."""

    direction: Floats
    change: Floats
    cost: float


def drop_cost(model: Regression, index: int, place: int) -> Step:
    """The better way to zero an own feature's weight: with the others making up for it, or alone.

    The loss is exact. A quadratic fails for a rule with no exceptions, whose rows are nearly flat.
    """
    logit = model.logits[index]
    at = logit.shared + place
    together = logit.covariance[at] * (-logit.weights[at] / logit.covariance[at, at])
    alone = -logit.weights * (np.arange(len(together)) == at)
    return min(
        _step(model, index, together, model.scores_along(index, together)),
        _step(model, index, alone, -logit.weights[at] * logit.own[place]),
        key=lambda step: step.cost,
    )


def drop_feature(model: Regression, index: int, place: int, step: Step) -> None:
    """Take the step from `drop_cost`, as `Regression.move` does, and remove the feature."""
    model.move(index, step.direction, step.change)
    logit = model.logits[index]
    at = logit.shared + place
    others = np.arange(len(logit.weights)) != at
    ties = logit.covariance[at, others]
    lost = np.outer(ties, ties / logit.covariance[at, at])
    logit.covariance = logit.covariance[others][:, others] - lost
    logit.own = logit.own[others[logit.shared :]]
    logit.weights, logit.precision = logit.weights[others], logit.precision[others]


def _step(model: Regression, index: int, direction: Floats, change: Floats) -> Step:
    logit = model.logits[index]
    penalty = (logit.precision * direction) @ (logit.weights + direction / 2)
    return Step(direction, change, model.loss_change(index, change) + float(penalty))
