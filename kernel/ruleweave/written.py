"""Knowing the files that ruleweave wrote, so that it never replaces a user's work.

A stored model or agent says what it is. For any other output, a hidden file in the same folder
lists its checksum and name.
"""

import hashlib
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

RECORD = ".ruleweave-outputs"


def record(draft: Path, path: Path) -> None:
    """Note that `draft` is about to become `path`. Without the note it is only never replaced."""
    if _is_archive(draft):
        return
    line, listing = _line(draft, path.name), path.with_name(RECORD)
    if line not in _lines(listing) and not listing.is_symlink():
        with suppress(OSError), listing.open("ab") as file:
            file.write(line + b"\n")


def is_ours(path: Path) -> bool:
    """Whether nothing of a user's is lost if the file is replaced."""
    try:
        if path.stat().st_size == 0 or _is_archive(path):
            return True
        return _line(path, path.name) in _lines(path.with_name(RECORD))
    except OSError:
        return False


def _is_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
            return b'{"kind": ' in header.read(256)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError):
        return False


def _line(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode() + b"  " + os.fsencode(name)


def _lines(listing: Path) -> list[bytes]:
    try:
        return listing.read_bytes().splitlines()
    except OSError:
        return []
