"""Reading files within a size limit, and writing them whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import BinaryIO

from ruleweave.errors import InputError, unknown

MAX_TEXT_BYTES = 64_000_000


def locate(name: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """The path that a user means: `knowledge:FILE` is a file that ships with ruleweave."""
    prefix, _, file = os.fspath(name).partition(":")
    if prefix != "knowledge" or not file:
        return folder / name
    shelf = Path(str(resources.files("ruleweave_knowledge")))
    shipped = sorted(each.name for each in shelf.glob("[!_]*"))
    if file not in shipped:
        raise InputError(unknown("knowledge file", file, shipped))
    return shelf / file


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's bytes. A file of more than `limit` bytes is refused."""
    try:
        with path.open("rb") as file:
            data = b"" if (large := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    if large or len(data) > limit:
        raise InputError(f"the file is larger than the limit of {limit / 1e6:g} MB", path)
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte order mark and with every line ending in LF."""
    try:
        text = read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text; save the file as UTF-8", path, line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once the block has ended without error."""
    try:
        if path.exists() and not path.is_file():  # a pipe or device is written to, not replaced
            with path.open("wb") as file:
                yield file
        else:
            yield from _write_beside(path.resolve())
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from None


def _write_beside(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as file:
        file.write(text.encode())


def make_folder(path: Path) -> None:
    """Make a folder and its parents, unless they exist."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", path) from None


def check_writable(path: Path, *inputs: str | os.PathLike[str] | None) -> None:
    """Refuse an output, such as one of the run's inputs, before the work to fill it is done."""
    read = [locate(each) for each in inputs if each is not None]
    if path.is_file() and any(each.exists() and each.samefile(path) for each in read):
        raise InputError("this is an input of the run; write to another file", path)
    if path.is_dir():
        raise InputError("cannot write it: it is a folder", path)
    if not path.exists() and not os.access(path.resolve().parent, os.W_OK):
        raise InputError("cannot write it: its folder is missing or read-only", path)
