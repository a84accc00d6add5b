"""A classifier as steps of arithmetic: scores, probabilities, an expert's rules, the decision."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ruleweave.errors import InputError
from ruleweave.parsing import quote
from ruleweave_plugins.tasks.classify.classifier import Classifier
from ruleweave_plugins.tasks.classify.export.cells import Cells, inputs
from ruleweave_plugins.tasks.classify.export.dialect import Dialect, Program, Step
from ruleweave_plugins.tasks.classify.models.scorecard import Scorecard
from ruleweave_plugins.tasks.classify.rules.expert import Blend, Expert

_TERMS_A_STEP = 200  # databases limit the columns of a step, and the depth of an expression
_LOWEST_SCORE = -690.0  # below the best; its exponential is still above 0


def program(classifier: Classifier, dialect: Dialect) -> Program:
    """The steps that predict as the classifier does."""
    card, expert, classes = classifier.model, classifier.expert, classifier.classes
    if not isinstance(card, Scorecard):
        encoder, predictor = card.choices
        raise InputError(
            f"a model of {encoder} and {predictor} is not a sum of conditions on cells, so it "
            "cannot be exported; use the default encoder and predictor"
        )
    columns = inputs(classifier, [*(term.cause for term in card.terms), *expert.causes])
    cells = Cells(dialect, columns)
    terms = [
        (
            cells.degree(term.cause, card.tallies if term.averaged else {}, card.derived),
            term.effects,
        )
        for term in card.terms
    ]
    terms += [(cells.degree(term.cause, {}, expert.derived), term.effects) for term in expert.terms]
    steps = [*_scores(dialect, terms, len(classes)), *_softmax(dialect, len(classes))]
    if expert.rule_sets:
        steps += _expert(cells, expert, len(classes))
    chances = _each("p", len(classes))
    merits = chances
    if classifier.costs is not None:
        merits = _each("gain", len(classes))
        gains = (_weighted(dialect, -own, chances) for own in classifier.costs.T)
        steps.append(Step("Each decision's expected gain", dict(zip(merits, gains, strict=True))))
    steps.append(Step("The best decision", {"best": dialect.greatest(merits)}))
    decisions = [
        (f"{merit} >= best", dialect.literal(name))
        for merit, name in zip(merits, classes, strict=True)
    ]
    outputs = {"prediction": dialect.choose(decisions[:-1], decisions[-1][1])}
    outputs |= {f"p({name})": chance for name, chance in zip(classes, chances, strict=True)}
    if cells.derived:
        steps.insert(0, Step("Derived columns", {v: text for text, v in cells.derived.items()}))
    return Program(list(_notes(classifier)), list(columns.values()), steps, outputs)


def _notes(classifier: Classifier) -> Iterator[str]:
    yield f"It predicts {quote(classifier.target)} from these columns:"
    words = {"number": "a number", "date": "a date, or ISO text in UTC", "text": "text"}
    for name, kind in classifier.needs.items():
        unit = classifier.formats[name].unit if name in classifier.formats else None
        yield f"  {quote(name)}: {words[kind]}" + (f", in {quote(unit)}" if unit else "")


def _scores(
    dialect: Dialect, terms: Sequence[tuple[list[str], Sequence[float]]], classes: int
) -> Iterator[Step]:
    """A term that serves several classes is worked out once, in a step before their sums."""
    scores = _each("score", classes)
    for start in range(0, max(1, len(terms)), _TERMS_A_STEP):
        shared = {}
        sums: dict[str, list[str]] = {score: [score] if start else [] for score in scores}
        for number, (factors, effects) in enumerate(terms[start : start + _TERMS_A_STEP], start):
            if factors and np.count_nonzero(effects) > 1:
                shared[f"term{number}"] = " * ".join(factors)
                factors = [f"term{number}"]
            for score, effect in zip(scores, effects, strict=True):
                if effect:
                    sums[score].append(" * ".join([dialect.literal(effect), *factors]))
        if shared:
            yield Step("How far each term holds", shared)
        totals = {score: "\n+ ".join(own) or dialect.literal(0.0) for score, own in sums.items()}
        yield Step("Each class's score", totals)


def _softmax(dialect: Dialect, classes: int) -> Iterator[Step]:
    scores, odds, lowest = _each("score", classes), _each("odds", classes), _LOWEST_SCORE
    yield Step("The highest score", {"highest": dialect.greatest(scores)})
    floor = dialect.literal(lowest)
    gaps = (dialect.choose([(f"{s} - highest > {floor}", f"{s} - highest")], floor) for s in scores)
    yield Step("Odds", {name: f"exp({gap})" for name, gap in zip(odds, gaps, strict=True)})
    yield Step("Their sum", {"total": _sum(odds)})
    yield Step("Probabilities", _by_class("p", [f"{each} / total" for each in odds]))


def _expert(cells: Cells, expert: Expert, classes: int) -> Iterator[Step]:
    """As `Expert.adjust`: which rule sets have a say, and the mean of their blends."""
    dialect, says = cells.dialect, _each("says", len(expert.rule_sets))
    zero, one = dialect.literal(0.0), dialect.literal(1.0)
    met = (" * ".join(cells.degree(each.cause, {}, expert.derived)) for each in expert.rule_sets)
    crisp = [dialect.choose([(f"{degree or one} > 0", one)], zero) for degree in met]
    yield Step("Which of the expert's causes hold", _by_class("says", crisp))
    for gives_way in expert.precedence:
        silenced = {}
        for name, rivals in zip(says, gives_way.T, strict=True):
            if stronger := [says[place] for place in np.flatnonzero(rivals)]:
                silenced[name] = dialect.choose([(f"{_sum(stronger)} > 0", zero)], name)
        yield Step("Some give way to others", silenced)
    yield Step("How many have a say", {"voices": _sum(says)})
    blend, chances = Blend.of(expert.rule_sets, classes), _each("p", classes)
    blended = []
    for label, chance in enumerate(chances):
        parts = []
        for at, name in enumerate(says):
            own = [dialect.literal(blend.stated[at, label])]
            if blend.kept[at]:
                own.append(f"{dialect.literal(blend.kept[at])} * {chance}")
            if blend.free[at, label] and blend.left[at]:
                free = _sum([chances[place] for place in np.flatnonzero(blend.free[at])])
                own.append(f"{dialect.literal(blend.left[at])} * {chance} / {free}")
            parts.append(f"{name} * {_sum(own)}")
        blended.append(dialect.choose([("voices > 0", f"{_sum(parts)} / voices")], chance))
    yield Step("Probabilities, as the expert's rules leave them", _by_class("ruled", blended))
    yield Step("These are the result", _by_class("p", _each("ruled", classes)))


def _each(stem: str, count: int) -> list[str]:
    return [f"{stem}{place}" for place in range(count)]


def _by_class(stem: str, expressions: Sequence[str]) -> Mapping[str, str]:
    return dict(zip(_each(stem, len(expressions)), expressions, strict=True))


def _weighted(dialect: Dialect, weights: Sequence[float], names: Sequence[str]) -> str:
    pairs = zip(weights, names, strict=True)
    return _sum([f"{dialect.literal(weight)} * {name}" for weight, name in pairs])


def _sum(parts: Sequence[str]) -> str:
    """A sum in brackets. A long one is nested, since parsers limit how deep a sum may run."""
    if len(parts) > _TERMS_A_STEP:
        starts = range(0, len(parts), _TERMS_A_STEP)
        return _sum([_sum(parts[start : start + _TERMS_A_STEP]) for start in starts])
    return parts[0] if len(parts) == 1 else f"({' + '.join(parts)})"
