import contextlib
import random

import numpy as np
import pytest

from limits import refusal
from ruleweave import solve
from ruleweave.agents.distances import random_walk, shortest_path
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave_plugins.environments.pomdp import environment
from ruleweave_plugins.environments.pomdp.entries import read_pomdp
from systems.reference import POMDPS

HEAD = "discount: 0.5\nvalues: reward\nstates: a b c\nactions: go\nobservations: x y\n"
BODY = "T: go uniform\nO: go uniform\n"


def machine(path, **options):
    plugin = choose("environment", {"name": "pomdp", "path": path, **options}).plugin
    return plugin.open(np.random.default_rng(0))[0]


@pytest.fixture
def load(tmp_path):
    def loaded(text, **options):
        (tmp_path / "p.pomdp").write_bytes(text.encode())
        return machine(tmp_path / "p.pomdp", **options)

    return loaded


def dense(built):
    """The chance and the reward of each (action, state, next state, observation)."""
    states = len(built.states)
    chance = np.zeros((len(built.actions), states, states, len(built.observations) - 1))
    reward = np.zeros_like(chance)
    for (state, action), row in np.ndenumerate(built.row):
        for probability, paid, target, signal in built.edges[row].tolist():
            for share, seen in built.emissions[signal].tolist():
                chance[action, state, target, seen] += probability * share
                reward[action, state, target, seen] = paid + built.reward[state, action]
    return chance, reward


def start(built):
    edges = built.edges[built.start]
    return np.bincount(edges["target"], edges["probability"], len(built.states))


@pytest.mark.parametrize("known", POMDPS, ids=lambda known: known.file)
def test_real_files(data, known):
    built = machine(data / "pomdp" / known.file)
    chance, reward = dense(built)
    assert (len(built.states), len(built.actions), chance.shape[3]) == known.counts
    moves, paid = chance.sum(3).mean(0), (chance * reward).sum((2, 3)).mean(0)
    values = np.linalg.solve(np.eye(len(moves)) - built.discount * moves, paid)
    assert start(built) @ values == pytest.approx(known.value, abs=6e-4)
    if known.goal:
        built = machine(data / "pomdp" / known.file, **known.goal)
        assert shortest_path(built) == pytest.approx(known.shortest, abs=0.005)
        assert random_walk(built) == pytest.approx(known.walk, abs=0.006)
        assert not (built.reset or built.reward.any() or built.edges.items["reward"].any())


def random_entry(rng, letter, table):
    """Any form of entry, as text; it is applied to the dense table as the specification says."""
    named = rng.integers(1 + (letter == "R"), table.ndim + 1)
    place = ["*" if rng.random() < 0.4 else rng.integers(size) for size in table.shape[:named]]
    where = tuple(slice(None) if each == "*" else each for each in place)
    values = rng.integers(0, 3, table.shape[named:]) * (-1.5 if letter == "R" else 0.125)
    table[where] = values
    return f"{letter}: {' : '.join(map(str, place))}\n{' '.join(map(str, values.flat))}\n"


@pytest.mark.parametrize("seed", range(60))
def test_later_entries_replace_earlier_ones_as_in_dense_tables(load, seed, monkeypatch):
    monkeypatch.setattr(environment, "_end_trips", lambda *_: None)
    rng, text = np.random.default_rng(seed), "states: 4 actions: 2 observations: 3\n"
    tables = {"T": np.zeros((2, 4, 4)), "O": np.zeros((2, 4, 3)), "R": np.zeros((2, 4, 4, 3))}
    for letter, table in tables.items():
        text += "".join(random_entry(rng, letter, table) for _ in range(rng.integers(1, 7)))
        if letter != "R" and seed % 3 == 0:
            table[:], text = 1 / table.shape[2], f"{text}{letter}: * uniform\n"
        for action, state in np.argwhere(table.sum(2) != 1) if letter != "R" else ():
            table[action, state, 0] = rest = 1 - table[action, state, 1:].sum()
            text += f"{letter}:{action}:{state}:0 {rest}\n"
    chance, reward = dense(load(text))
    assert chance == pytest.approx(tables["T"][..., None] * tables["O"][:, None])
    assert (reward == tables["R"] * (chance > 0)).all()


def test_rewards_of_single_outcomes(load):
    rewards = "R: * : * : * : * 1\nR: go : a : b : y 9\nR: go : a : a : x -3\n"
    _, reward = dense(load(HEAD.replace(" c\n", "\n") + "start: 1 0\n" + BODY + rewards))
    assert reward[0].reshape(2, 4).tolist() == [[-3, 1, 1, 9], [1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [1 / 3] * 3),
        ("start: uniform", [1 / 3] * 3),
        ("start: 0.333333 0.333333\n0.333333", [1 / 3] * 3),
        ("start: b", [0, 1, 0]),
        ("start : 2", [0, 0, 1]),
        ("start include: a 2", [0.5, 0, 0.5]),
        ("start exclude: a # not there", [0, 0.5, 0.5]),
    ],
)
def test_starts_and_resets_to_them(load, line, expected):
    built = load(f"{HEAD}{line}\n{BODY}T: go : a reset".replace("\n", "\r\n"))
    assert start(built) == pytest.approx(expected)
    assert dense(built)[0][0, 0].sum(1) == pytest.approx(expected)
    first = built.emissions[built.edges[built.start]["signal"][0]]["observation"]
    assert [built.observations[code] for code in first] == [()]


def test_costs_and_a_file_without_observations(load):
    built = load("values: cost states: 2 actions: L R\nT: R identity T: L uniform R: R : 1 4 5")
    chance, reward = dense(built)
    assert chance[1, 1].tolist() == [[0, 0], [0, 1]]
    assert reward[1, 1, 1, 1] == -5


def test_goals(load):
    text = HEAD + "start: a\nT: go identity\nT: go : a 0 .5 .5\nO: go 1 0 0 1 1 0"
    assert (
        shortest_path(load(text, goal_state="b")) == shortest_path(load(text, goal_output="y")) == 3
    )
    assert load(text, goal_state="b", reset=False).reset is None
    with pytest.raises(InputError, match=r"unknown goal state 'bb' .did you mean 'b'"):
        load(text, goal_state="bb")
    with pytest.raises(InputError, match="every trip would start in a goal"):
        load(text, goal_state="a")
    with pytest.raises(InputError, match="'c' cannot be reached"):
        load(text + " T: go : a 0 1 0", goal_state="c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + BODY + "T: go : b\n0.5 0.4 0", r"line 8: .* T for action go, state b sum to 0\.9"),
        (HEAD + BODY + "T: go : b 1.5 -0.5 0", "line 8: .* is negative"),
        (HEAD + "T: go uniform", "O for action go, state a sum to 0"),
        (HEAD + BODY + "T: go : b 0.5 0.5", "line 8: expected 3 numbers, found 2"),
        (HEAD + BODY + "T: go : b 0,5 0,5 0", "line 8: expected a number, found '0,5'"),
        (HEAD + BODY + "R: go : a : b : x nan", "line 8: expected a number"),
        (HEAD + BODY + "R: goo : a : b : x 1", "line 8: unknown action 'goo' .did you mean 'go'"),
        (HEAD + "discount: 0.9\n" + BODY, "line 6, column 1: discount is stated twice"),
        (HEAD.replace("0.5", "2"), "line 1, column 1: the discount"),
        ("", "`states:` is missing"),
    ],
    ids=lambda text: text[-25:],
)
def test_errors(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_large_dense_matrix(load):
    matrix = np.random.default_rng(0).dirichlet(np.ones(400), 400)
    rows = "\n".join(" ".join(map(str, row)) for row in matrix.tolist())
    built = load(f"states: 400 actions: 1 observations: 1 O: 0 uniform T: 0\n{rows}")
    assert np.allclose(dense(built)[0][0, ..., 0], matrix)


def test_a_uniform_table_shares_its_rows(load):
    built = load("states: 3000 actions: 2 observations: 2\nT: * uniform O: * uniform R:*:*:7:* 1")
    assert len(built.edges.items) == 3 * 3000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("states: 999999999999 actions: 2", "1 to 100,000 states"),
        ("states: 100000 actions: 100", "states times actions"),
        ("states: 50000 actions: 1 observations: 1\nT:* uniform O:* uniform T:*:*:0 0", "expands"),
    ],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "p.pomdp").write_text(text)
    assert message in refusal("solve", tmp_path / "p.pomdp")


def test_damaged_files_give_only_input_errors(load):
    text = HEAD + "start: .5 .5 0\n" + BODY + "T: go : a 0 1 0\nR: go : a : b 1 2\nR:*:b:*:x 3"
    rng, opened = random.Random(0), 0
    for _ in range(500):
        at = rng.randrange(len(text))
        piece = rng.choice([*":*#\n -.e0", "", "T:", "R:", "1e999", "identity", "reset"])
        with contextlib.suppress(InputError):
            opened += bool(load(text[:at] + piece + text[at + rng.randrange(4) :]))
    assert 0 < opened < 500


def test_a_declaration_among_the_entries_is_named(tmp_path):
    (path := tmp_path / "m.pomdp").write_text("states: 2\nactions: 1\nT: 0\nidentity\nstart: 1")
    with pytest.raises(InputError, match=r"line 5: .*'start:'; declarations come first"):
        read_pomdp(path)


TIGER = """discount: 0.9
states: left right done
actions: listen open-left open-right
observations: left right
T: listen identity
T: open-left : * : done 1
T: open-right : * : done 1
O: * uniform
O: listen : left 0.9 0.1
O: listen : right 0.1 0.9
R: listen : * : * : * -1
R: open-left : left : * : * -100
R: open-left : right : * : * 10
R: open-right : right : * : * -100
R: open-right : left : * : * 10
R: * : done : * : * 0
"""


def test_an_absorbing_state_ends_the_trip_as_won_or_lost(load):
    (result,) = solve(load(TIGER), "random", max_steps=500)
    last = result.history[result.history["outcome"] < 0]
    assert set(last[["outcome", "reward"]].tolist()) == {(GOAL, 10), (FAILURE, -100)}
    assert (result.by_reward, len(result.history), result.stuck_since) == (True, 500, None)
    assert solve(load(TIGER), "oracle", max_steps=2000)[0].won > 0.95


def test_what_an_absorbing_state_goes_on_paying_comes_with_the_last_step(load):
    (result,) = solve(load(TIGER + "R: * : done : * : * 1"), "random", max_steps=200)
    assert set(result.history["reward"].round(6)) == {-1, 19, -91}


def test_a_problem_whose_state_never_changes_has_no_endings(load):
    assert not load(HEAD + "T: go identity\nO: go uniform\nR: go : a : * : * 1").has_goal


def test_what_cassandras_parser_reads(tmp_path):
    text = f"# caf\xe9\n{HEAD}{BODY}R: go : 00 : * : * - 1\n"
    (path := tmp_path / "p.pomdp").write_bytes(text.encode("latin-1"))
    assert machine(path).reward.ravel().tolist() == [-1, 0, 0]
    path.write_bytes(text.replace("x y", "x \xe9").encode("latin-1"))
    with pytest.raises(InputError, match="line 6: this is not UTF-8"):
        machine(path)
