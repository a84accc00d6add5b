"""Covering one class with rules that have few exceptions, as the classic rule learners do."""

import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import Floats
from ruleweave_plugins.learners.conjunctions.columns import Coded
from ruleweave_plugins.learners.conjunctions.rules import Language, Rule, covers
from ruleweave_plugins.learners.conjunctions.search import Search
from ruleweave_plugins.learners.conjunctions.splits import Splitter

SEARCHED_ROWS = 4000
BATCH = 3


def cover_class(data: Coded, language: Language, label: int, most: int) -> list[Rule]:
    """Up to `most` rules. Each is sought among the rows of the class that are still uncovered."""
    splitter, wanted = Splitter(data, raising=True), data.labels.codes == label
    remaining = np.ones(len(wanted), np.bool_)
    rules: list[Rule] = []
    while len(rules) < most:
        rows = np.flatnonzero(remaining)[:SEARCHED_ROWS]
        weights, hits = data.labels.weights[rows], wanted[rows]
        if hits.all() or not hits.any():
            break
        share = np.average(hits, weights=weights)
        moments = np.column_stack([weights * (hits - share), weights * share * (1 - share)])
        search = Search(language, splitter, data.codes[rows], moments, precision=0.5)
        chosen = _purest(search, weights * hits, weights * ~hits)
        if not chosen:
            break
        rules += chosen
        remaining &= ~(wanted & covers(chosen, data.codes).any(axis=0))
    return _tidy(rules[:most], data, language, wanted)


def _purest(search: Search, right: Floats, wrong: Floats) -> list[Rule]:
    """A few rules, by a score like that of Cohen and Singer's SLIPPER (1999), less their cost."""
    found = list(search.candidates([]))
    covered = covers(found, search.codes).astype(np.float64)
    costs = np.array([search.language.cost(rule) for rule in found])
    exceptions = np.sqrt(covered @ wrong)
    chosen: list[Rule] = []
    least = 0.0
    while found and right.any() and len(chosen) < BATCH:
        saved = covered @ right * np.log1p(wrong.sum() / right.sum())
        merits = (np.sqrt(saved) - exceptions).clip(0) ** 2 - costs
        best = int(merits.argmax())
        if merits[best] <= least:
            break
        chosen.append(found[best])
        right, least = right * (1 - covered[best]), max(least, merits[best] / 2)
    return chosen


def _tidy(
    rules: list[Rule], data: Coded, language: Language, wanted: NDArray[np.bool_]
) -> list[Rule]:
    """Simplify each rule, as long as the set loses no right row and gains no wrong one."""
    covered = covers(rules, data.codes).astype(np.bool_)
    for place in range(len(rules)):
        alone = ~np.delete(covered, place, axis=0).any(axis=0)
        while simpler := language.simpler(rules[place]):
            options = covers(simpler, data.codes).astype(np.bool_)
            harms = (options != covered[place]) & (options != wanted) & (alone | ~wanted)
            harmless = np.flatnonzero(~harms.any(axis=1))
            if not len(harmless):
                break
            rules[place], covered[place] = simpler[harmless[0]], options[harmless[0]]
    return list(dict.fromkeys(rules))
