"""Reading files within a size limit, and writing them whole or not at all."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import BinaryIO

from ruleweave import written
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
            data = b""
            if not (large := path.stat().st_size > limit):
                data = file.read() if path.is_file() else read_past(file, limit)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    if large or len(data) > limit:
        raise InputError(f"the file is larger than the limit of {limit / 1e6:g} MB", path)
    return data


def read_past(stream: io.BufferedIOBase, limit: int) -> bytes:
    """All of a stream, or just over `limit` bytes. `read(limit)` would reserve them all."""
    data = io.BytesIO()
    while data.tell() <= limit and (piece := stream.read(1 << 20)):
        data.write(piece)
    return data.getvalue()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte order mark and with every line ending in LF."""
    try:
        text = read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text; save the file as UTF-8", path, line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path, force: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once the block has ended without error.

    A file that is there must be one that ruleweave wrote, unchanged since. With `force` any file
    is replaced, and the new one counts as the user's. A pipe or device is simply written to.
    """
    try:
        if (descriptor := _descriptor(path)) is not None:
            with os.fdopen(os.dup(descriptor), "wb") as file:
                yield file
        elif path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
        else:
            if not force:
                _check_replaceable(path)
            yield from _write_beside(path.resolve(), force)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from None


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout stands for."""
    if path.parent.as_posix() in ("/dev/fd", "/proc/self/fd") and path.name.isdecimal():
        return int(path.name)
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path.as_posix())


def _write_beside(path: Path, force: bool) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not force:
            written.record(draft, path)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    if path.is_file() and _descriptor(path) is None and not written.is_ours(path.resolve()):
        cause = "ruleweave did not write this file, or it was edited since"
        raise InputError(f"{cause}; move it away, or write to another place", path)


def write_text(path: Path, text: str, force: bool = False) -> None:
    """Write UTF-8 text, as `replacing` does."""
    with replacing(path, force) as file:
        file.write(text.encode())


def make_folder(path: Path) -> None:
    """Make a folder and its parents, unless they exist."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", path) from None


def check_writable(path: Path, *inputs: str | os.PathLike[str] | None, force: bool = False) -> None:
    """Refuse an output that `replacing` would refuse, or that is an input, before the work."""
    read = [locate(each) for each in inputs if each is not None]
    if path.is_file() and any(each.exists() and each.samefile(path) for each in read):
        raise InputError("this is an input of the run; write to another file", path)
    if path.is_dir():
        raise InputError("cannot write it: it is a folder", path)
    if not path.exists() and not os.access(path.resolve().parent, os.W_OK):
        raise InputError("cannot write it: its folder is missing or read-only", path)
    if not force:
        _check_replaceable(path)
