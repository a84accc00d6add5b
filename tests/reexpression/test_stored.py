import copy
import random

import numpy as np
import pytest

from damage import ODD_VALUES
from reexpression.samples import KINDS, encoder
from ruleweave.grids.bits import Variable
from ruleweave.grids.relations import Expression, State


def damage(state, rng):
    key = rng.choice(sorted(state))
    if isinstance(state[key], np.ndarray) and rng.random() < 0.9:
        flat = state[key].reshape(-1)
        flat[rng.randrange(flat.size)] = rng.choice([-(10**6), -1, 0, 1, 2, 3, 6, 64, 65, 10**6])
    elif key == "inputs":
        rng.choice(state[key])[rng.randrange(5)] = rng.choice(ODD_VALUES)
    else:
        state[key] = rng.choice(ODD_VALUES)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_language_is_refused_or_still_runs(kind):
    bits, relations = kind(np.random.default_rng(0), 0.02)
    language, rng, ran = encoder(relations, threshold=3).fit(bits), random.Random(0), 0
    assert encoder().load(language.state()).expressions == language.expressions
    for _ in range(60):
        damage(state := copy.deepcopy(language.state()), rng)
        try:
            loaded = encoder().load(state)
            assert loaded.restore(loaded.transform(bits)).states().shape == bits.states().shape
            ran += 1
        except ValueError:
            continue
    assert 0 < ran < 60


def test_a_pattern_that_doubles_without_end_is_refused():
    doubling = [Expression(n + 1, (State(n, (0,), 1), State(n, (2**n,), 1))) for n in range(31)]
    with pytest.raises(ValueError, match="too many leaves"):
        encoder().build([Variable("a")], ["time"], doubling)


def test_a_pattern_that_uses_its_cells_over_and_over_is_refused():
    piled = [Expression(n + 1, (State(n, (0,), 1), State(n, (1,), 1))) for n in range(25)]
    with pytest.raises(ValueError, match="too many leaves"):
        encoder().build([Variable("a")], ["time"], piled)
