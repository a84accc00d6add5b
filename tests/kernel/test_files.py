import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ruleweave import InputError, archive
from ruleweave.files import check_writable, read_past, read_text, write_text

KILLED = """
import os, pathlib, sys
from ruleweave.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"new" * 99999)
    os._exit(9)
"""


def test_a_killed_write_leaves_the_old_file_whole(tmp_path):
    write_text(path := tmp_path / "model", "old")
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 9
    assert path.read_text() == "old"


def test_writing_keeps_a_link_and_the_mode(tmp_path):
    write_text(path := tmp_path / "real", "old")
    path.chmod(0o600)
    (tmp_path / "link").symlink_to(path)
    write_text(tmp_path / "link", "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_other_encodings_are_refused_by_line(tmp_path):
    (path := tmp_path / "x").write_bytes("a\nb\né".encode("cp1252"))
    with pytest.raises(InputError, match="line 3: this is not UTF-8"):
        read_text(path)


@pytest.mark.parametrize(
    ("kind", "version", "message"), [("dog", 2, "a cat file"), ("cat", 1, "newer ruleweave")]
)
def test_an_archive_of_another_kind_or_a_later_version_is_refused(tmp_path, kind, version, message):
    archive.write_archive(tmp_path / "x", "cat", 2, {}, {})
    with (
        pytest.raises(InputError, match=message),
        archive.read_archive(tmp_path / "x", kind, version),
    ):
        pass


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "x.npz", header=np.array([{}], object))
    with pytest.raises(InputError, match="damaged"):
        archive.read_arrays(tmp_path / "x.npz", "")


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "x.npz", zeros=np.zeros(10**6))
    monkeypatch.setattr(archive, "MAX_ARCHIVE_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        archive.read_arrays(tmp_path / "x.npz", "")


def test_only_our_own_unchanged_output_is_replaced(tmp_path):
    write_text(ours := tmp_path / "model.rules", "first")
    write_text(ours, "second")
    ours.write_text("second, and a correction")
    (theirs := tmp_path / "other.csv").write_text("second")
    for path in (ours, theirs):
        before = path.read_text()
        for attempt in (check_writable, lambda path: write_text(path, "third")):
            with pytest.raises(InputError, match="did not write this file, or it was edited"):
                attempt(path)
        assert path.read_text() == before


def test_an_empty_file_or_a_stored_agent_of_an_earlier_release_is_replaced(tmp_path):
    (tmp_path / "empty").touch()
    shutil.copy(Path(__file__).parents[1] / "stored" / "aro-1.agent", tmp_path / "agent")
    for name in ("empty", "agent"):
        archive.write_archive(tmp_path / name, "cat", 1, {}, {})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent", "empty"]


def test_standard_output_is_written_to_and_not_replaced(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    code = "from ruleweave.files import *; write_text(Path('/dev/stdout'), 'later')"
    with log.open("a") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert log.read_text() == "earlier\nlater"


def test_a_bug_in_a_loader_is_not_blamed_on_a_sound_file(tmp_path):
    archive.write_archive(path := tmp_path / "x.npz", "cat", 1, {"a": {1: (2,)}}, {"b": np.ones(3)})
    with pytest.raises(KeyError), archive.read_archive(path, "cat", 1) as (header, _):
        header["misspelt"]
    with np.load(path) as stored:
        changed = {**stored, "b": np.ones(2)}
    np.savez(path, **changed)
    with (
        pytest.raises(InputError, match="damaged"),
        archive.read_archive(path, "cat", 1) as (_, arrays),
    ):
        arrays["b"][2]


def test_reading_reserves_no_memory_for_the_limit(tmp_path):
    (tmp_path / "small").write_text("text")
    assert read_text(tmp_path / "small", limit=10**15) == "text"
    assert read_past(io.BytesIO(b"text"), 10**15) == b"text"


def test_a_lack_of_memory_is_not_blamed_on_a_file(tmp_path, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    archive.write_archive(tmp_path / "sound", "model", 1, {}, {})
    monkeypatch.setattr(np, "load", exhausted)
    with pytest.raises(MemoryError), archive.read_archive(tmp_path / "sound", "model", 1):
        pass
