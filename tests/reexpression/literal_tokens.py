"""The literal learner, for data in which a cell holds one token: every count is a fresh search."""

import math
from collections import Counter

from reexpression.literal import Parse, Search, add
from ruleweave.grids.relations import Expression, State


def ones(parse, variable):
    return sorted(cell for cell, state in parse.states[variable].items() if state == 1)


def uses(parse):
    """How often each variable is 1, and last how many cells are blank."""
    blanks = sum(all(letter[cell] == 0 for letter in parse.given) for cell in parse.cells)
    return [len(ones(parse, variable)) for variable in range(len(parse.states))] + [blanks]


def entropy(parse):
    counts = uses(parse)
    return sum(count * math.log2(sum(counts) / count) for count in counts if count)


class Learner(Search):
    """`live` maps each pair, (older, newer, shift), to [score, count, tokens when counted]."""

    def __init__(self, bits, relations, threshold):
        self.parse, self.threshold = Parse(bits), threshold
        self.related = {
            (a, b, add(other.shift, own.shift, -1))
            for (members,) in relations
            for own, other in (members, members[::-1])
            for a in own.variables
            for b in other.variables
        }
        self.live, self.changed, self.expressions = {}, Counter(), []
        self.uses = uses(self.parse)
        for letter in range(len(bits.variables)):
            self.relate(letter)

    def letters(self, variable, anchor):
        cells = (cell for _, cell in self.parse.leaves(variable, anchor))
        given = self.parse.given
        return {cell: next(i for i, row in enumerate(given) if row[cell] == 1) for cell in cells}

    def relate(self, token):
        """A token pairs with each that is no newer, if a relation holds between their letters."""
        owners = {
            cell: (variable, anchor, letter)
            for variable in range(token + 1)
            for anchor in ones(self.parse, variable)
            for cell, letter in self.letters(variable, anchor).items()
        }
        for anchor in ones(self.parse, token):
            rim = {
                (add(cell, shift), b)
                for cell, letter in self.letters(token, anchor).items()
                for a, b, shift in self.related
                if a == letter
            }
            for cell, wanted in sorted(rim):
                other, at, letter = owners.get(cell, (None, None, None))
                if letter == wanted and (other != token or at > anchor):
                    shift = add(at, anchor, -1) if other == token else add(anchor, at, -1)
                    if (other, token, shift) not in self.live:
                        self.count((other, token, shift))

    def count(self, pair):
        older, newer, shift = pair
        cells = (add(cell, shift) for cell in ones(self.parse, older))
        count = sum(self.parse.states[newer].get(cell) == 1 for cell in cells)
        self.live[pair] = [self.score(pair, count), count, len(self.parse.states)]

    def score(self, pair, count):
        a, b = self.uses[pair[0]], self.uses[pair[1]]
        k = min(count, a, b)
        return max(0, k * math.log2(k * sum(self.uses) / (a * b))) if k >= 2 else 0

    def is_stale(self, pair):
        return self.live[pair][2] < max(self.changed[pair[0]], self.changed[pair[1]])

    def sweep(self):
        for pair, record in self.live.items():
            record[0] = self.score(pair, record[1])

    def attempt(self, pair):
        older, newer, shift = pair
        parse, token = self.parse.copy(), len(self.parse.states)
        new = Expression(token, (State(older, parse.origin, 1), State(newer, shift, 1)))
        parse.join(new)
        saves = entropy(self.parse) - entropy(parse)
        self.live[pair][0] = 0
        if saves > 1e-9:
            del self.live[pair]
            self.parse, self.uses = parse, uses(parse)
            self.expressions.append(new._replace(saves=saves))
            self.changed[older] = self.changed[newer] = token + 1
            self.relate(token)
