"""Reduction rules and relation generators: the built-in ones, a third party's, and faulty ones."""

import attrs
import numpy as np
import pytest

from reexpression.samples import KINDS, Given, encoder, table
from ruleweave.errors import InputError
from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import Exclusion, Implication, Member, Relation
from ruleweave.options import Choice, choose
from ruleweave.testing import check_plugin, reduction, relations


@attrs.frozen
class Rule:
    reduce: object

    @property
    def choice(self):
        return Choice("reduction", "rule", self)


def newest_member(expression):
    return [Implication((expression.being(1),), expression.members[-1])]


def untrue(expression):
    return [Implication((expression.being(0),), expression.members[0])]


def backwards(expression):
    return [Implication(expression.members, expression.being(1))]


def sometimes(expression):
    return [Exclusion()] * expression.members[0].value


@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_python_rule_is_applied_stored_and_inverted(kind):
    bits, related = kind(np.random.default_rng(0), 0.02)
    reduction.check(Rule(newest_member))
    rules = [Rule(newest_member).choice, "expressed-state"]
    expressions = encoder(related, threshold=3).fit(bits).expressions
    language = encoder(reductions=rules).build(bits.variables, bits.grid.axes, expressions)
    loaded, parse = encoder().load(language.state()), language.transform(bits)
    assert (parse.totals()[0][: len(bits.variables)] < bits.totals()[0]).any()
    assert loaded.transform(bits) == parse
    assert loaded.restore(parse) == bits


def test_a_plain_python_rule_is_learned_with():
    bits, _ = table(np.random.default_rng(0))
    without, with_rule = (
        encoder(reductions=["expressed-state", *more]).fit(bits).transform(bits).entropy()
        for more in ([], [Rule(newest_member).choice])
    )
    assert with_rule < without


@pytest.mark.parametrize(
    ("reduce", "message"),
    [
        (untrue, "is false"),
        (backwards, "is restored after"),
        (sometimes, "for every expression or"),
        (lambda _: ["masks"], "Implication or"),
    ],
)
def test_a_faulty_rule_fails_its_check_and_is_refused(reduce, message):
    with pytest.raises(AssertionError, match=message):
        reduction.check(Rule(reduce))
    with pytest.raises(InputError, match=message):
        encoder(reductions=[Rule(reduce).choice]).fit(table(np.random.default_rng(0))[0])


def test_a_rule_that_looks_at_shifts_fails_its_check():
    with pytest.raises(AssertionError, match="may depend only"):
        reduction.check(Rule(lambda new: newest_member(new) * (new.members[1].shift == (0, 1))))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((), "must relate something"),
        (("pair",), "expected a Relation"),
        ((Relation((Member([0], (0,)), Member([99], (0,)))),), "indices below"),
    ],
)
def test_a_faulty_generator_fails_its_check(given, message):
    with pytest.raises(AssertionError, match=message):
        relations.check(Given(given))


@pytest.mark.parametrize(
    ("spec", "variables", "axes", "count"),
    [
        ("all-pairs", 72, 1, 72 * 71 // 2),
        ("neighbours:width=16", 256, 1, 930),
        ("neighbours", 1, 3, 4),
        ("neighbours:diagonals=false", 1, 3, 2),
        ("neighbours:radius=2", 1, 3, 12),
        ("sequence", 76, 2, 76 * 76),
        ("sequence:v3:radius=2", 76, 2, 2),
    ],
)
def test_generators_give_the_relations_of_the_published_runs(spec, variables, axes, count):
    named = [Variable(f"v{index}") for index in range(variables)]
    found = choose("relations", spec).plugin.relations(named, "abc"[:axes])
    assert sum(relation.combinations for relation in found) == count


def test_a_generator_names_the_nearest_variable():
    with pytest.raises(InputError, match="did you mean 'pixel'"):
        list(choose("relations", "neighbours:pixl").plugin.relations([Variable("pixel")], "xy"))


@pytest.mark.parametrize("name", ["expression", "expressed-state", "exclusion"])
def test_the_built_in_rules_pass(name):
    check_plugin("reduction", name)
