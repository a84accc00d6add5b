import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from damage import damaged_archives
from ruleweave import InputError, load_config
from ruleweave_plugins.learners.reexpression.rows import learning
from ruleweave_plugins.tasks.patterns.output.report import as_json
from ruleweave_plugins.tasks.patterns.patterns import find_patterns, load_patterns

EXAMPLES = Path(__file__).parents[2] / "examples"
FRAME = EXAMPLES / "shapes/frame.png"
STORED = Path(__file__).parents[1] / "stored/patterns-1.patterns"
SPRITE = np.array([[0, 1, 1, 1, 0], [1, 1, 0, 1, 1], [1, 1, 1, 1, 1], [1, 0, 0, 0, 1]], bool)
CORNERS = [(y, x) for y in range(1, 50, 9) for x in range(y % 4, 60, 11)]
WORDS = " ".join(np.random.default_rng(0).choice(["bear", "honey", "pirate", "gold"], 400))


def frame(corners, shape=(60, 70)):
    pixels = np.zeros(shape, bool)
    for y, x in corners:
        pixels[y : y + 4, x : x + 5] = SPRITE
    return pixels


@pytest.fixture(scope="module")
def sprites():
    return find_patterns(frame(CORNERS))


@pytest.fixture(scope="module")
def tokens():
    return find_patterns(WORDS)


def test_the_top_shape_is_the_sprite_and_is_found_in_a_frame_of_another_size(sprites, tmp_path):
    sprites.save(tmp_path / "model")
    parse = load_patterns(tmp_path / "model").parse(frame([(0, 0), (7, 15)], (11, 20)))
    (top,) = parse.ranked
    assert np.array_equal(parse.shape(top.variable) == 1, SPRITE)
    assert parse.positions(top.variable).tolist() == [[0, 0, 0], [0, 7, 15]]


def test_the_savings_add_up_to_the_fall_in_naive_entropy(sprites):
    parse = sprites.parse(frame(CORNERS))
    fall = sprites.language.first(0).parse(parse.data.bits(sprites.language.inputs)).entropy()
    fall -= parse.states.entropy()
    assert sum(pattern.saves for pattern in parse.ranked) == pytest.approx(fall, rel=0.01)


def test_the_articles_line_finds_only_horizontal_shapes():
    model = find_patterns(frame(CORNERS), "leftRight(t) = (pixel(t), pixel(t + (1,0)))")
    parse = model.parse(frame(CORNERS))
    assert {len(parse.shape(pattern.variable)) for pattern in parse.ranked} == {1}


def test_words_become_tokens(tokens):
    (found,) = tokens.parse("gold pirate honey bear ").tokens()
    assert len(found) <= 8
    assert any("pirate" in token for token in found)


@given(st.lists(st.lists(st.sampled_from(["bear", " ", "go", "ld", "é", "\n"])).map("".join)))
def test_tokens_join_up_to_their_documents(tokens, documents):
    assert list(map("".join, tokens.parse(documents).tokens())) == documents


def test_no_token_spans_two_documents():
    model = find_patterns(["ab", "cd"] * 200, "use sequence(char, radius = 3)")
    parse = model.parse("abcdab")
    learned = {parse.token(each.variable) for each in model.language.expressions}
    assert {"ab"} <= learned <= {"ab", "cd"}


def test_and_or_and_xor_are_found(tmp_path):
    printed = load_config(EXAMPLES / "logic/config.toml").run(tmp_path)
    for words in ("a AND b AND a_and_b", "NOT (c OR d OR c_or_d)", "e AND f AND NOT e_xor_f"):
        assert words in printed


def walls_scroll(log):
    parse = find_patterns(log, max_expressions=20).parse(log)
    rules = [
        {"wall(t + x)", "moveRight(t)", "wall(t + turn)"},
        {"wall(t + y)", "moveDown(t)", "wall(t + turn)"},
        {"wall(t)", "moveLeft(t)", "wall(t + turn + x)"},
        {"wall(t)", "moveUp(t)", "wall(t + turn + y)"},
    ]
    return any(set(parse.name(each.variable).split(" AND ")) in rules for each in parse.ranked[:5])


def test_walls_scroll_in_our_game():
    assert walls_scroll(EXAMPLES / "rooms/games.txt")


def test_walls_scroll_in_the_articles_game(data):
    assert walls_scroll(data / "rooms/games.txt")


def test_the_four_aliens_are_among_the_top_shapes(data):
    path = data / "images/invaders.png"
    parse = find_patterns(path).parse(path)
    found = {(parse.shape(each.variable).shape, each.uses) for each in parse.ranked[:15]}
    assert {((8, 12), 17), ((8, 11), 16), ((8, 8), 11), ((8, 11), 5)} <= found


def test_the_command_draws_saves_and_parses_again(cli):
    Image.fromarray(frame(CORNERS)).save("a.png")
    Image.fromarray(frame([(3, 8)])).save("b.png")
    assert "5 x 4 shape of 14 white pixels" in cli("patterns", "a.png", "-o", "model").output
    assert (255, 63, 63) in {colour for _, colour in Image.open("a-patterns.png").getcolors(9999)}
    (top,) = json.loads(cli("patterns", "b.png", "--model", "model", "--json").stdout)["patterns"]
    assert (top["shape"][0], top["at"]) == (" ### ", [[0, 3, 8]])
    cli("patterns", "a.png", "-o", "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_a_model_of_a_table_reads_columns_by_name(cli):
    Path("a.csv").write_text("size,colour\n" + "1,red\n9,blue\n5,green\n" * 40)
    Path("b.csv").write_text("colour;other;size\nred;x;1\nblue;y;9\ngreen;z;5\nred;z;9\n")
    assert "colour = " in cli("patterns", "a.csv", "-o", "model").output
    found = json.loads(cli("patterns", "b.csv", "--model", "model", "--json").stdout)["patterns"]
    assert found
    assert all(pattern["uses"] == 1 and pattern["at"] != [[3]] for pattern in found)


def test_a_config_gives_what_python_does(tmp_path):
    load_config(EXAMPLES / "shapes/config.toml").run(tmp_path)
    image = EXAMPLES / "shapes/frame.png"
    expected = as_json(find_patterns(image, "knowledge:image.relations").parse(image))
    assert json.loads((tmp_path / "patterns.json").read_text()) == expected
    assert (tmp_path / "patterns.png").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a.png", "--picture", "a.png"], "a.png"),
        (["a.png", "-o", "a.png"], "a.png"),
        (["a.txt", "--picture", "b.png"], "only images"),
        (["a.txt", "--model", STORED], "learned on image data, not text"),
        (["a.png", "--model", STORED, "--threshold", "3"], "learns nothing"),
        (["a.png", "--relations", "none.relations"], "none.relations: cannot read"),
        (["a.png", "--relations", "knowledge:text.relations"], "unknown variable 'char'"),
        (["empty.txt"], "the data is empty"),
        (["a.png", "--as", "text"], "not UTF-8"),
    ],
)
def test_the_command_refuses_and_leaves_its_input_alone(cli, words, message):
    shutil.copy(EXAMPLES / "shapes/frame.png", "a.png")
    Path("a.txt").write_text(WORDS)
    Path("empty.txt").touch()
    result = cli("patterns", *words)
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert Path("a.png").read_bytes() == (EXAMPLES / "shapes/frame.png").read_bytes()


def test_the_stored_model_opens():
    assert load_patterns(STORED).parse(EXAMPLES / "shapes/frame.png").ranked[0].uses == 18


def test_a_damaged_model_is_refused_or_works(sprites, tokens, tmp_path):
    table = EXAMPLES / "logic/gates.csv"
    refused = 0
    for model, sample in [(sprites, SPRITE), (tokens, "a bear"), (find_patterns(table), table)]:
        model.save(tmp_path / "model")
        for path in damaged_archives(tmp_path / "model", tmp_path / "damaged", 80):
            try:
                as_json(load_patterns(path).parse(sample))
            except InputError:
                refused += 1
    assert refused > 100


def test_the_picture_replaces_only_an_earlier_picture(cli):
    Path("frame-patterns.png").write_text("mine")
    for _ in range(2):
        assert "drawn in frame-patterns-2.png" in cli("patterns", FRAME).output
    assert Path("frame-patterns.png").read_text() == "mine"
    Path(".ruleweave-outputs").unlink()  # as for a picture that version 0.1 drew
    assert "drawn in frame-patterns-3.png" in cli("patterns", FRAME).output


def test_outputs_spare_a_folders_files_and_each_other(cli):
    Path("a.png").write_bytes(FRAME.read_bytes())
    assert cli("patterns", ".").output == cli("patterns", ".").output  # its picture is not read
    assert "an input of the run" in cli("patterns", ".", "--picture", "a.png").output
    assert "different files" in cli("patterns", "a.png", "-o", "b", "--picture", "./b").output
    assert "PNG file" in cli("patterns", "a.png", "--picture", "b.svg").output
    assert Path("a.png").read_bytes() == FRAME.read_bytes()


def test_tokens_in_other_scripts_are_legible_and_the_sample_is_short(cli):
    Path("a.txt").write_text("привет, мир\n" * 900, "utf-8")
    shown = cli("patterns", "a.txt").output
    assert "ривет" in shown and "\\u" not in shown and len(shown.splitlines()[-1]) < 400


def test_a_negated_condition_is_bracketed(cli):
    Path("a.csv").write_text("size,sold\n" + "big,0\nsmall,1\nbig,0\nsmall,1\nbig,1\n" * 99)
    shown = cli("patterns", "a.csv").output
    assert "size = " in shown and "NOT size = " not in shown


def test_a_threshold_of_zero_gives_up_on_states_that_save_nothing(monkeypatch, caplog):
    monkeypatch.setattr(learning, "_PATIENCE", 20)
    assert find_patterns({"light": frame(CORNERS)}, threshold=0).language.expressions
    assert "the next 20 candidates saved nothing" in caplog.text


def test_black_shapes_on_white_are_found_and_drawn(cli):
    Image.fromarray(~frame(CORNERS)).save("a.png")
    assert "5 x 4 shape of 14 black pixels" in cli("patterns", "a.png", "-o", "model").output
    parse = load_patterns("model").parse(~frame([(2, 3)], (8, 9)))
    assert parse.positions(parse.ranked[0].variable).tolist() == [[0, 2, 3]]


def test_a_sprite_in_pieces_is_found_whole():
    pixels = np.zeros((60, 70), bool)
    for y, x in CORNERS:
        pixels[y : y + 3, x : x + 5 : 2] = True
    parse = find_patterns(pixels).parse(pixels)
    assert parse.shape(parse.ranked[0].variable).shape == (3, 5)


def test_an_alphabet_of_thousands_is_learned_whole():
    words = ["".join(map(chr, range(start, start + 2))) for start in range(0x4E00, 0x6600, 2)]
    assert find_patterns(words * 4).parse(words[-1] + words[0]).tokens() == [[words[-1], words[0]]]


def test_text_cannot_be_shifted_to_another_document():
    with pytest.raises(InputError, match="along doc"):
        find_patterns([WORDS, WORDS], "r(t) = (char(t), char(t + doc))")
