import attrs
import numpy as np
import pytest

from ruleweave.grids.bits import MISSING, Bits
from ruleweave.options import Choice, choose
from ruleweave.sklearn import RuleClassifier
from ruleweave.tables.scores import log_softmax
from ruleweave.testing import encoder, predictor


@attrs.frozen
class Centroids:
    """A predictor in plain Python, with no terms to show."""

    weighted: bool = True
    centres: np.ndarray | None = None

    def fit(self, bits, labels):
        members = (
            labels.codes == np.arange(labels.classes)[:, None]
        ) * labels.weights**self.weighted
        return self.load({"centres": np.log1p(members @ (bits.states() == 1).T)})

    def load(self, state):
        return Centroids(centres=state["centres"])

    def log_proba(self, bits):
        return log_softmax((bits.states() == 1).T @ self.centres.T)

    def state(self):
        return {"centres": self.centres}


class AboveTheMean:
    """An encoder that peeks at the other rows that it is given."""

    def fit(self, data, labels, predictor):
        return self

    def transform(self, table):
        size = table["size"].values
        return Bits.from_rows(np.where(np.isnan(size), MISSING, size > size.mean())[:, None])


@pytest.mark.parametrize("name", ["bins", "conjunctions", "reexpression"])
def test_encoders_pass(name):
    assert encoder.check(choose("encoder", name).plugin) is None


@pytest.mark.parametrize("name", ["naive-bayes", "naive-bayes:alternative", "logistic"])
def test_predictors_pass(name):
    assert predictor.check(choose("predictor", name).plugin) is None


def test_faults_are_named():
    predictor.check(Centroids())
    with pytest.raises(AssertionError, match="weights"):
        predictor.check(Centroids(weighted=False))
    with pytest.raises(AssertionError, match="other rows"):
        encoder.check(AboveTheMean())


def test_any_predictor_takes_rules_and_is_explained(loans):
    frame = loans.drop(columns="outcome")
    model = RuleClassifier("bins", Choice("predictor", "centroids", Centroids()), "age < 30 -> bad")
    young = frame[frame.age < 30]
    assert set(model.fit(frame, loans.outcome).predict(young)) == {"bad"}
    assert [each.text for each in model.explain(young)[0].reasons] == ["the predictor centroids"]
    assert "does not say how it weighs" in model.show()
