import random
import re

import pytest

from limits import refusal
from ruleweave import InputError
from ruleweave.files import locate
from ruleweave.grids.bits import Variable
from ruleweave_plugins.learners.relations.spec import SpecRelations

IMAGE = [Variable("pixel")], ("image", "y", "x")
ROOMS = (
    [
        *map(Variable, ["wall", "light", "stair"]),
        *(Variable(name, "move", True, ("y", "x")) for name in ["moveLeft", "moveRight"]),
    ],
    ("game", "turn", "y", "x"),
)
TABLE = (
    [Variable("a=1", "a", True), Variable("a=2", "a", True), *map(Variable, ["for", "*", "y"])],
    ("row",),
)


def expand(text, data):
    relations = SpecRelations(text=text).relations(*data)
    return [[(tuple(m.variables), m.shift) for m in each.members] for each in relations]


@pytest.mark.parametrize("axes", ["", "axes x, y\n", "axes x, y, image;", "axes across, down\n"])
def test_the_articles_line_pairs_a_pixel_with_the_one_to_its_right(axes):
    found = expand(axes + "leftRight(t) = (pixel(t), pixel(t + (1,0)))", IMAGE)
    assert found == [[((0,), (0, 0, 0)), ((0,), (0, 0, 1))]]


@pytest.mark.parametrize(
    ("written", "shift"),
    [
        ("t - x + y", (0, 1, -1)),
        ("t + 2*y + y", (0, 3, 0)),
        ("t - 2*(1,-1)", (0, 2, -2)),
        ("t+1", (0, 0, 1)),
    ],
)
def test_shifts_add_up(written, shift):
    assert expand(f"r(t) = (pixel(t), pixel({written}))", IMAGE)[0][1][1] == shift


def test_a_vector_follows_the_specs_axes_and_a_member_may_lack_some():
    spec = """axes game, turn, x, y; target won over game
    var moveLeft, moveRight over game, turn
    scroll(t) = (wall(t), moveLeft(t), wall(t + (0,1,1,0)))"""
    here = (0, 0, 0, 0)
    assert expand(spec, ROOMS) == [[((0,), here), ((3,), here), ((0,), (0, 1, 0, 1))]]


def test_a_group_stands_for_any_member_and_a_loop_for_one_at_a_time():
    group = "group tile = wall, light, stair\n"
    assert expand(group + "r(t) = (tile(t), tile(t + turn))", ROOMS)[0][0][0] == (0, 1, 2)
    looped = expand(group + "r(t) = (v(t), v(t + turn), m(t)) for v in tile for m in move", ROOMS)
    assert [[v for v, _ in each] for each in looped] == [
        [(v,), (v,), (m,)] for v in range(3) for m in (3, 4)
    ]


def test_names_mean_columns_and_a_star_all_but_the_target():
    (found,) = expand('target y; r(t) = (a(t), "for"(t), "*"(t), *(t))', TABLE)
    assert [variables for variables, _ in found] == [(0, 1), (2,), (3,), (0, 1, 2, 3)]


def test_a_generator_is_given_its_options_and_only_the_variables_named():
    found = expand("use sequence(light, radius = 2)", ROOMS)
    assert [each[1] for each in found] == [((1,), (0, 0, 0, 1)), ((1,), (0, 0, 0, 2))]
    assert len(expand("use neighbours(pixel, diagonals = false)", IMAGE)) == 2
    assert len(expand("use all-pairs()", TABLE)) == 4


def test_a_file_may_have_a_byte_order_mark_and_any_line_ends(tmp_path):
    path = tmp_path / "a.relations"
    path.write_bytes("\ufeffaxes x, y # é\r\n\r\nr(t) = (pixel(t), pixel(t + y))".encode())
    assert SpecRelations(path).relations(*IMAGE)[0].members[1].shift == (0, 1, 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("r(t) = (wall(t))", "line 1, column 16: expected ','"),
        ("\nr(t) = (wal(t), wall(t))", "line 2, column 9: unknown variable 'wal' (did you mean"),
        ("r(t) = (wall(t), wall(t + trun))", "unknown axis 'trun' (did you mean 'turn'?)"),
        ("r(t) = (wall(t), wall(s))", "expected 't', found 's'"),
        ("r(t) = (wall(t), moveLeft(t + x))", "'moveLeft' has no axis x"),
        ("target wall; r(t) = (wall(t), light(t))", "the target 'wall' cannot"),
        ("var move over game; use sequence()", "'move' is over turn, game"),
        ("axes x; r(t) = (wall(t), wall(t + (1,1)))", "more parts than the axes x"),
        ("axes a, b, c, d, e; use sequence()", "the data has only the axes"),
        ("axes x; axes y", "one axes line"),
        ("axes x, x", "'x' is given twice"),
        ("group g = g; use sequence()", "unknown variable 'g'"),
        ("r(t) = (wall(t), wall(t + 65*x))", "at most 64 steps"),
        (f"r(t) = (wall(t), wall(t + {'9' * 5000}*x))", "a shift is at most"),
        (f"r(t) = ({'wall(t), ' * 6}wall(t))", "at most 6 members"),
        ("use neighbors()", "did you mean 'neighbours'?"),
        ("use neighbours(radius = big)", "expected a whole number"),
        ('use spec(file = "a.relations")', "cannot use another spec"),
        ("# nothing", "names no relation"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(spec, message):
    with pytest.raises(InputError, match=re.escape(message)):
        expand(spec, ROOMS)


def test_loops_that_multiply_past_the_limit_are_refused(tmp_path):
    loops = " ".join(f"for v{n} in wall, light, stair" for n in range(40))
    (tmp_path / "a.relations").write_text(f"r(t) = (v0(t), v1(t + x)) {loops}")
    (tmp_path / "log.txt").write_text("reset\nrunning.\n" + "#####\n" * 5 + "idle.\n")
    words = ("patterns", tmp_path / "log.txt", "--relations", tmp_path / "a.relations")
    assert "at most 100,000 relations" in refusal(*words)


def test_a_damaged_spec_is_refused_or_expanded():
    rng = random.Random(0)
    pieces = re.findall(r"\w+|\W", locate("knowledge:rooms.relations").read_text().split(".\n")[-1])
    pieces += re.findall(r"\w+|\W", 'use neighbours("wall", radius = 1)\n')
    outcomes = set()
    for _ in range(400):
        damaged = list(pieces)
        damaged[rng.randrange(len(pieces))] = rng.choice([*pieces, "", "*", '"', "\\", "\0"])
        try:
            outcomes.add(bool(expand("".join(damaged), ROOMS)))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}
