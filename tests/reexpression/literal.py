"""Re-expression one cell at a time, in dicts: the slow version that the compiled one must equal."""

import functools
import itertools
import math
import operator
from collections import Counter

import numpy as np

from ruleweave.grids.bits import ELIMINATED, MISSING
from ruleweave.grids.relations import Expression, State

RULES = ("expression", "expressed-state", "exclusion")


@functools.cache
def add(cell, shift, sign=1):
    return tuple(map(operator.add if sign > 0 else operator.sub, cell, shift))


class Parse:
    """`states[variable]` maps each cell that is not eliminated to 0, 1 or MISSING."""

    def __init__(self, bits, rules=RULES):
        self.rules, self.grid, self.inputs = rules, bits.grid, bits.variables
        self.cells = list(np.ndindex(*bits.grid.shape))
        self.origin = (0,) * len(bits.grid.axes)
        self.given = [{cell: int(row[cell]) for cell in self.cells} for row in bits.states()]
        self.states = [dict(each) for each in self.given]
        self.lacks = [frozenset(each.lacks) for each in self.inputs]
        self.priors = [each.prior for each in self.inputs]
        self.fits = [set(self.cells) for _ in self.inputs]
        self.parts = [[] for _ in self.inputs]
        self.shapes = [{(self.group(each), self.origin)} for each in range(len(self.inputs))]

    def copy(self):
        twin = object.__new__(Parse)
        twin.__dict__ = {**vars(self), "states": [dict(each) for each in self.states]}
        twin.lacks, twin.priors, twin.fits = self.lacks[:], self.priors[:], self.fits[:]
        twin.parts, twin.shapes = self.parts[:], self.shapes[:]
        return twin

    def group(self, variable):
        is_sibling = variable < len(self.inputs) and self.inputs[variable].exclusive
        return self.inputs[variable].source if is_sibling else variable

    def _open(self, members):
        """Note a new expression's parts, at any depth, and those of them that are leaves."""
        parts = list(members)
        for variable, at, value in members:
            if value:
                parts += [each._replace(shift=add(at, each.shift)) for each in self.parts[variable]]
        closed = (part for part in parts if part.variable < len(self.inputs) or not part.value)
        self.shapes.append({(self.group(part.variable), part.shift) for part in closed})
        self.parts.append(parts)

    def leaves(self, variable, at):
        return {(group, add(at, shift)) for group, shift in self.shapes[variable]}

    def at(self, state, cell):
        return self.states[state.variable].get(add(cell, state.shift))

    def join(self, expression):
        new, members, context, _ = expression
        self._open(members)
        self.lacks.append(self.lacks[members[0].variable])
        self.fits.append(
            {
                cell
                for cell in self.cells
                if all(
                    add(cell, each.shift) in self.fits[each.variable] for each in members + context
                )
            }
        )
        states, claimed = self._match(expression)
        eliminated = list(self._implied(members, states))
        if "exclusion" in self.rules:
            eliminated += self._excluded(new, claimed)
        for variable, cell in eliminated:
            self.states[variable].pop(cell, None)
        self.states.append(states)
        self._pass_on_priors(members, context)

    def _match(self, expression):
        new, members, context, _ = expression
        states, claimed = {}, set()
        for cell in sorted(self.fits[new]):
            found = [self.at(each, cell) for each in members + context]
            wanted = [each.value for each in members + context]
            if found != wanted and all(
                f in (w, MISSING) for f, w in zip(found, wanted, strict=True)
            ):
                states[cell] = MISSING
            elif found[len(members) :] == wanted[len(members) :] and not claimed & self.leaves(
                new, cell
            ):
                states[cell] = int(found == wanted)
                claimed |= self.leaves(new, cell) if found == wanted else set()
        return states, claimed

    def _implied(self, members, states):
        oldest = max(each for each in members if each.variable == members[0].variable)
        others = [each for each in members if each != oldest]
        for cell, state in states.items():
            if state == 1 and {"expression", "exclusion"} & set(self.rules):
                yield from ((each.variable, add(cell, each.shift)) for each in members)
            tells = state != MISSING and all(self.at(each, cell) == each.value for each in others)
            if "expressed-state" in self.rules and tells and self.at(oldest, cell) in (0, 1):
                yield oldest.variable, add(cell, oldest.shift)

    def _excluded(self, new, claimed):
        for old in range(new):
            parts = {(self.group(part.variable), part.shift) for part in self.parts[old]}
            for group, shift in parts if self.group(old) == old else self.shapes[old]:
                cells = (add(cell, shift, -1) for owner, cell in claimed if owner == group)
                yield from ((old, cell) for cell in cells if self.states[old].get(cell) == 0)

    def _pass_on_priors(self, members, context):
        prior = math.prod(self.prior(each.variable, each.value) for each in members + context)
        self.priors.append(prior)
        for variable, _, value in members:
            left = max(0, self.prior(variable, value) - prior) / (1 - prior)
            self.priors[variable] = left if value else 1 - left

    def prior(self, variable, value):
        return self.priors[variable] if value else 1 - self.priors[variable]

    def repeats(self, variable):
        return math.prod(self.grid.shape[self.grid.axes.index(a)] for a in self.lacks[variable])

    def result(self):
        """The states as an array, less the zeros that a later sibling's 1 implies."""
        result = np.full((len(self.states), *self.grid.shape), ELIMINATED, np.int8)
        for variable, states in enumerate(self.states):
            later = range(variable + 1, len(self.inputs))
            later = [self.given[each] for each in later if self.group(each) == self.group(variable)]
            for cell, state in states.items():
                if state or not any(sibling[cell] == 1 for sibling in later):
                    result[variable][cell] = state
        return result

    def entropy(self):
        total = 0.0
        for variable, states in enumerate(self.result()):
            counts = [n for n in ((states == 0).sum(), (states == 1).sum()) if n]
            total += sum(n * math.log2(sum(counts) / n) for n in counts) / self.repeats(variable)
        return total


class Search:
    """The search and the stop, which both literal learners share, as the compiled ones do."""

    def run(self):
        swept_at, swept_score = 0, math.inf
        while True:
            score, candidate = self.best()
            if swept_at == len(self.expressions):
                swept_score = score
            elif score <= max(self.threshold, 0.7 * swept_score):
                swept_at = len(self.expressions)
                self.sweep()
                continue
            if score <= self.threshold:
                return self.expressions
            self.attempt(candidate)

    def best(self):
        """The leading candidate, once its score is up to date."""
        while self.live:
            candidate = max(self.live, key=lambda each: self.live[each][0])
            if not (self.live[candidate][0] and self.is_stale(candidate)):
                return self.live[candidate][0], candidate
            self.count(candidate)
        return 0, None


class Learner(Search):
    """`live` maps each relation, a tuple of (variable, shift), to (score, state, when counted)."""

    def __init__(self, bits, relations, threshold, prune):
        self.parse, self.threshold, self.prune = Parse(bits), threshold, prune
        self.live, self.rejected, self.expressions = {}, set(), []
        self.solid = [each.exclusive for each in bits.variables]
        self.admit(
            zip(variables, [member.shift for member in members], strict=True)
            for (members,) in relations
            for variables in itertools.product(*(member.variables for member in members))
        )

    def admit(self, relations):
        parse = self.parse
        for relation in relations:
            members = sorted(relation, key=lambda member: (len(parse.lacks[member[0]]), member))
            relation = tuple(
                (variable, add(shift, members[0][1], -1)) for variable, shift in members
            )
            leaves = [leaf for member in relation for leaf in parse.leaves(*member)]
            if relation not in self.live and len(set(leaves)) == len(leaves):
                self.count(relation)

    def count(self, relation):
        counts = self.counts(relation)
        scores = self.scores(relation, counts)
        bounds = list(scores.values())
        if (1, 1) in scores and any(relation[1][1]) and all(self.solid[v] for v, _ in relation):
            bounds.append(counts[1, 1] * math.log2(sum(counts.values()) / counts[1, 1]))
        if max(bounds, default=-1) < self.prune:
            self.live.pop(relation, None)
            return
        states = [state for state in scores if (relation, state) not in self.rejected]
        best = max(states, key=lambda state: (scores[state], state[::-1]), default=None)
        self.live[relation] = (scores.get(best, 0), best, len(self.expressions))

    def counts(self, relation):
        parse = self.parse
        columns = (
            [parse.states[variable].get(add(cell, shift)) for cell in parse.cells]
            for variable, shift in relation
        )
        found, repeats = Counter(zip(*columns, strict=True)), parse.repeats(relation[0][0])
        return {state: k / repeats for state, k in found.items() if set(state) <= {0, 1}}

    def scores(self, relation, counts):
        parse, variables = self.parse, [variable for variable, _ in relation]
        n, scores = sum(counts.values()), {}
        for state, k in counts.items():
            if k < 2 or any(self.solid[v] and not s for v, s in zip(variables, state, strict=True)):
                continue
            marginals = (
                sum(c for s, c in counts.items() if s[i] == state[i]) for i in range(len(state))
            )
            p = (k + math.prod(map(parse.prior, variables, state))) / (n + 1)
            ratio = p / math.prod((marginal + 0.5) / (n + 1) for marginal in marginals)
            scores[state] = max(0, k * math.log2(ratio))
        return scores

    def is_stale(self, relation):
        return self.live[relation][2] < len(self.expressions)

    def sweep(self):
        for relation in list(self.live):
            self.count(relation)

    def attempt(self, relation):
        parse, values = self.parse.copy(), self.live[relation][1]
        states = [State(*member, value) for member, value in zip(relation, values, strict=True)]
        members = tuple(
            s for s in states if parse.lacks[s.variable] == parse.lacks[states[0].variable]
        )
        new = Expression(len(parse.states), members, tuple(states[len(members) :]))
        parse.join(new)
        saves = self.parse.entropy() - parse.entropy()
        if saves <= 1e-9:
            self.rejected.add((relation, values))
            self.count(relation)
            return
        self.parse = parse
        self.expressions.append(new._replace(saves=saves))
        self.solid.append(any(self.solid[member.variable] for member in members))
        # Ties go to the earlier relation, so these are made in the compiled learner's order.
        parents = [r for m in members for r in reversed(self.live) if m.variable in dict(r)]
        self.admit([copy for each in dict.fromkeys(parents) for copy in self.copies(each, new)])

    def copies(self, relation, new):
        ways = (
            [(variable, shift)]
            + [
                (new.variable, add(shift, m.shift, -1))
                for m in new.members
                if m.variable == variable
            ]
            for variable, shift in reversed(relation)
        )
        return itertools.islice(itertools.product(*ways), 1, None)
