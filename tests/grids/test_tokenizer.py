from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ruleweave import find_patterns, load_config
from ruleweave.errors import InputError

Tokenizer = pytest.importorskip("tokenizers").Tokenizer
WORDS = ["bear", " ", "aaaaa", "honey\n", "<0x41>", "мёд", "мир", "蜂蜜", "🐻", "\t\t", "Ġ"]
TEXT = "".join(np.random.default_rng(0).choice(WORDS, 3000))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    model = find_patterns(TEXT, threshold=3)
    path = str(tmp_path_factory.mktemp("both") / "tokenizer.json")
    model.save_tokenizer(path)
    return model, Tokenizer.from_file(path)


@given(st.lists(st.sampled_from([*WORDS, *sorted(set(TEXT))])).map("".join))
def test_it_cuts_text_as_we_do(both, text):
    model, theirs = both
    cut = [theirs.decode([number]) for number in theirs.encode(text).ids]
    assert [cut] == model.parse(text).tokens()


@given(st.text())
def test_any_text_comes_back(both, text):
    assert both[1].decode(both[1].encode(text).ids) == text


def test_the_command_takes_a_folder_and_a_saved_model(cli):
    Path("texts").mkdir()
    for index in range(3):
        Path(f"texts/{index}.txt").write_text(TEXT[2000 * index :][:2000], "utf-8")
    cli("patterns", "texts", "--max-expressions", "12", "--tokenizer", "a.json", "-o", "model")
    cli("patterns", "texts/0.txt", "--model", "model", "--tokenizer", "b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    assert len(Tokenizer.from_file("a.json").encode(TEXT).ids) < 0.8 * len(TEXT)


def test_a_config_writes_it_too(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    (tmp_path / "a.toml").write_text('task = "patterns"\ndata = "a.txt"\ntokenizer = true\n')
    load_config(tmp_path / "a.toml").run(tmp_path / "out")
    assert "bear" in Tokenizer.from_file(str(tmp_path / "out/tokenizer.json")).get_vocab()


def test_tokens_with_gaps_and_other_data_are_refused(cli):
    Path("a.txt").write_text(TEXT, "utf-8")
    Path("a.csv").write_text("a,b\n1,2\n")
    Path("skip.relations").write_text("skip(t) = (char(t), char(t + 2*pos))")
    gapped = cli("patterns", "a.txt", "--relations", "skip.relations", "--tokenizer", "a.json")
    assert "neighbouring tokens" in gapped.output
    assert "only text" in cli("patterns", "a.csv", "--tokenizer", "a.json").output
    with pytest.raises(InputError, match="only text"):
        find_patterns(np.eye(4, dtype=bool)).save_tokenizer("a.json")
    assert not Path("a.json").exists()


def test_a_folder_of_texts_may_hold_a_picture_and_an_empty_file(cli):
    Path("texts").mkdir()
    Path("texts/a.txt").touch()
    Path("texts/b.txt").write_text("bear " * 99)
    Image.new("1", (4, 4)).save("texts/logo.png")
    assert "The first tokens: be" in cli("patterns", "texts", "--tokenizer", "a.json").output
    assert '"image"' in cli("patterns", "texts", "--as", "image", "--json").output
