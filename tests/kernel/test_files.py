import subprocess
import sys

import numpy as np
import pytest

from ruleweave import InputError, archive
from ruleweave.files import read_text, write_text

KILLED = """
import os, pathlib, sys
from ruleweave.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"new" * 99999)
    os._exit(9)
"""


def test_a_killed_write_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "model").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 9
    assert path.read_text() == "old"


def test_writing_keeps_a_link_and_the_mode(tmp_path):
    (path := tmp_path / "real").write_text("old")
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
