"""Making a regression as sure as it should be, by leaving each row out in turn without a refit.

Where the classes are nearly separable, the posterior's mode is too timid, and Laplace's evidence
picks too narrow a prior. Where a few rows hold mostly noise, it is too bold. The estimate is that
of Rad and Maleki (2020), one logit at a time.
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import FloatMatrix, Floats
from ruleweave_toolkit.logistic.regression import Logit, Regression

JUDGED_ROWS = 2000
# With more nats of loss than this for each weight that the data settles, the mode is good as it is.
NOISY = 10.0
FACTORS = 2 ** (np.arange(-28, 15) / 14)
FACTOR_COSTS = 5 * np.log(FACTORS) ** 2
WIDENINGS = (3.0, 3.0, 3.0, 3.0)


def calibrated_weights(model: Regression, optimism: float = 0.0) -> list[Floats]:
    """Each logit's final weights: fitted under a wider prior, and scaled, while that helps.

    `optimism` is the nats by which choosing the logits' own features has flattered the fit, which
    leaving a row out cannot see. The model is left under the last prior that was tried.
    """
    if model.loss > NOISY * sum(logit.settled().sum() for logit in model.logits):
        return [logit.weights for logit in model.logits]
    rows, weights = _judged_rows(model)
    best = _judge(model, rows, weights, optimism)
    for widening in WIDENINGS:
        if best.factor <= 1:
            break
        for logit in model.logits:
            logit.precision[1 : logit.shared] /= widening
        model.fit(0.02)
        wider = _judge(model, rows, weights, optimism)
        if wider.loss >= best.loss:
            break
        best = wider
    return [best.factor * each for each in best.weights]


def left_out_loss(model: Regression, judged: NDArray[np.bool_]) -> float:
    """The nats that the `judged` rows would lose if each were left out of a measured model."""
    rows, weights = _judged_rows(model)
    return _judge(model, rows[judged[rows]], weights[judged[rows]], optimism=0.0).loss


def _judged_rows(model: Regression) -> tuple[NDArray[np.intp], Floats]:
    misses = np.abs(model.targets - model.chances).max(axis=0) * model.labels.weights
    return model.draw(misses, misses.sum() / JUDGED_ROWS)


@attrs.frozen(eq=False)
class _Verdict:
    """Some weights, the best factor on them, and the left-out loss with that factor."""

    weights: list[Floats]
    factor: float
    loss: float


def _judge(model: Regression, rows: NDArray[np.intp], weights: Floats, optimism: float) -> _Verdict:
    scores = np.zeros((model.labels.classes, len(rows)))
    scores[-len(model.logits) :] = _left_out_scores(model, rows)
    scores -= scores.max(axis=0)
    own = scores[model.labels.codes[rows], np.arange(len(rows))]
    losses = np.array([(np.log(np.exp(f * scores).sum(0)) - f * own) @ weights for f in FACTORS])
    errors = float((own < 0) @ weights)
    losses += FACTOR_COSTS + min(optimism, 2 * errors) * (FACTORS - 1)  # clean data flatters less
    best = int(losses.argmin())
    return _Verdict([logit.weights for logit in model.logits], FACTORS[best], losses[best])


def _left_out_scores(model: Regression, rows: NDArray[np.intp]) -> FloatMatrix:
    shared, chances = model.design.take(rows), model.chances[:, rows]

    def variance(logit: Logit) -> Floats:
        features = np.hstack([shared, logit.own[:, rows].T])
        return np.asarray(((features @ logit.covariance.astype(np.float32)) * features).sum(axis=1))

    variances = np.array([variance(logit) for logit in model.logits]).clip(0)
    leverages = (variances * chances * (1 - chances)).clip(0, 0.9)
    pulls = (model.targets[:, rows] - chances) * variances / (1 - leverages)
    return np.asarray(model.scores[:, rows] - pulls)
