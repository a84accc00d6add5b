"""The solver against slow, literal versions of what it computes."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from ruleweave.tables.labels import Labels
from ruleweave_plugins.learners.conjunctions.stepwise import Candidates, drop_cost, drop_feature
from ruleweave_toolkit.logistic import design
from ruleweave_toolkit.logistic.design import Design
from ruleweave_toolkit.logistic.regression import Regression

ROWS = 600


def fitted(classes):
    random = np.random.default_rng(0)
    features = np.column_stack([np.ones(ROWS), random.normal(size=(ROWS, 3))]).astype(np.float32)
    scores = features @ random.normal(size=(4, classes)) / 3 + random.gumbel(size=(ROWS, classes))
    labels = Labels(scores.argmax(axis=1).astype(np.int32), classes, random.uniform(1, 2, ROWS))
    model = Regression.start(Design(ROWS, 4, features.__getitem__), labels, np.full(4, 0.5))
    model.fit(1e-6)
    return model, features


@pytest.mark.parametrize(("classes", "kept_cells"), [(2, 10**6), (4, 10**6), (4, 0)])
def test_it_finds_the_mode(monkeypatch, classes, kept_cells):
    monkeypatch.setattr(design, "KEPT_CELLS", kept_cells)
    monkeypatch.setattr(design, "BLOCK_CELLS", 1000)
    model, features = fitted(classes)
    found = np.concatenate([logit.weights for logit in model.logits])

    def objective(weights):
        scores = np.zeros((ROWS, classes))
        scores[:, -len(model.logits) :] = features @ weights.reshape(-1, 4).T
        losses = -log_softmax(scores, axis=1)[np.arange(ROWS), model.labels.codes]
        return losses @ model.labels.weights + 0.25 * weights @ weights

    assert objective(found) == pytest.approx(minimize(objective, 0 * found).fun, abs=1e-3)
    assert model.objective() == pytest.approx(objective(found), abs=1e-3)


def test_the_gains_of_adding_and_dropping_are_those_of_a_refit():
    model, features = fitted(2)
    logit, before = model.logits[0], model.objective()
    hint = (model.labels.codes == 1) & (np.arange(ROWS) % 8 == 0)
    covers = np.array([hint | (features[:, 1] > 0), hint | (features[:, 1] > 0.2)], np.uint8)
    pool, promised = Candidates(model, 0, covers.take(logit.sample.rows, axis=1), 1.0), 0.0
    for place in (0, 1):
        promised += pool.gains()[place]
        pool.choose(place)
    pool.admit(covers)
    model.fit(1e-6)
    both = model.objective()
    assert promised > 2
    assert before - both == pytest.approx(promised, rel=0.1)

    step = drop_cost(model, 0, 0)
    drop_feature(model, 0, 0, step)
    model.set_scores(model.scores)
    assert model.objective() - both == pytest.approx(step.cost, abs=1e-3)
    model.fit(1e-6)
    assert model.objective() - both == pytest.approx(step.cost, rel=0.05)
