"""What a rule file asks of a fit, once its names have their meaning in the training table."""

from collections.abc import Mapping

import attrs
import numpy as np

from ruleweave.errors import InputError
from ruleweave.tables.conditions import matches
from ruleweave.tables.labels import Labels
from ruleweave.tables.scores import log_softmax
from ruleweave.tables.table import Table
from ruleweave_plugins.tasks.classify.examples import Examples
from ruleweave_plugins.tasks.classify.fitting.monotone import Monotone
from ruleweave_plugins.tasks.classify.fitting.priors import RulePrior
from ruleweave_plugins.tasks.classify.models.terms import Direction, Term
from ruleweave_plugins.tasks.classify.rules.expert import Blend, RuleSet
from ruleweave_plugins.tasks.classify.rules.syntax import ColumnLine, CostLine, TallyLine
from ruleweave_plugins.tasks.classify.rules.vocabulary import TableRules, Vocabulary
from ruleweave_plugins.tasks.classify.weights import as_counts
from ruleweave_toolkit.formulas import Formula, extend

SHIFT_WEIGHT = 20.0  # the rows that an expert's `+=` is worth


@attrs.frozen(eq=False)
class Advice:
    """The lines of a rule file. `table` has the training rows, with the `derived` columns.

    Each of the `terms` comes with its line number. In a model file they are the model, and in an
    expert's file they are beliefs. Each rule set knows how many training rows meet its cause.
    """

    table: Table
    labels: Labels
    derived: dict[str, Formula]
    terms: list[tuple[Term, int | None]]
    rule_sets: list[RuleSet]
    directions: tuple[Direction, ...]
    is_model: bool

    @property
    def monotone(self) -> Monotone:
        """What the directions ask of terms."""
        return Monotone(self.directions, self.derived, self.table, self.labels.classes)

    def with_derived(self, derived: Mapping[str, Formula]) -> "Advice":
        """The same advice, for a model that has derived columns of its own."""
        new = {name: formula for name, formula in derived.items() if name not in self.derived}
        return attrs.evolve(self, table=extend(self.table, new), derived=self.derived | new)

    def resolved(self) -> tuple[list[RulePrior], list[Term], tuple[RuleSet, ...]]:
        """The beliefs that the rows can weigh; then the terms and rule sets that stand as stated.

        Those are the fixed ones, those that no row meets, and those about every row.
        """
        priors, terms, rule_sets = [], [], []
        for term, _ in [] if self.is_model else self.terms:
            met = matches(term.cause, self.table)
            if met.any() and not met.all():
                priors.append(self._shift_prior(term, self.labels.take(~met)))
            else:
                terms.append(term)
        for each in self.rule_sets:
            if not each.cause:
                terms.append(self._base_shift(each))
            elif each.weight and each.rows:
                shares = np.zeros(self.labels.classes)
                named = np.isin(np.arange(len(shares)), [b.effect for b in each.beliefs])
                for belief in each.beliefs:
                    shares[belief.effect] = belief.probability
                priors.append(RulePrior(each.cause, named, shares, each.weight))
            else:
                rule_sets.append(each)
        return priors, terms, tuple(rule_sets)

    def _shift_prior(self, term: Term, others: Labels) -> RulePrior:
        """`+=` says how the log-odds of the rows that meet a cause differ from the others'."""
        named = np.array(term.effects) != 0
        shares = np.exp(log_softmax((np.log(others.totals() + 0.5) + term.effects)[None]))[0]
        return RulePrior(term.cause, named, shares * named, SHIFT_WEIGHT)

    def _base_shift(self, rule_set: RuleSet) -> Term:
        """The empty cause moves the class prior, and nothing more."""
        totals = self.labels.totals() + 1e-9
        prior = (totals / totals.sum())[None]
        moved = Blend.of([rule_set], len(totals)).mean(prior, np.ones((1, 1), np.bool_))
        return Term((), tuple(np.log(moved.clip(1e-15) / prior)[0].tolist()))


def consult(rules: TableRules, examples: Examples) -> Advice:
    """Read an expert's file, or a model file, against the training rows."""
    vocabulary = Vocabulary(examples.table.kinds, examples.classes, rules.source)
    if not rules.is_model and any(map(rules.only, (ColumnLine, CostLine, TallyLine))):
        cause = "kinds, costs and tallies belong in a model, which has a line such as "
        raise InputError(cause + "'class is target {good, bad}'", rules.source)
    vocabulary.define(rules)
    terms, directions = vocabulary.terms(rules), vocabulary.directions(rules)
    stated = vocabulary.rule_sets(rules)
    labels = attrs.evolve(examples.labels, weights=as_counts(examples.labels.weights))
    for term, line in [] if rules.is_model else terms:
        if any(condition.operator == "from" for condition in term.cause):
            raise InputError("a ramp belongs in a model file, which fit refits", rules.source, line)
    table = extend(examples.table, vocabulary.derived)
    rule_sets = [
        attrs.evolve(each, rows=float(labels.weights[matches(each.cause, table)].sum()))
        for each in stated
    ]
    return Advice(table, labels, vocabulary.derived, terms, rule_sets, directions, rules.is_model)
