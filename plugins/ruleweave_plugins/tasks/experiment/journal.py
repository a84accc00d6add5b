"""The journal of finished runs, from which an experiment resumes.

A run is filed under a digest of all that its result depends on. So a changed config, input file or
plugin never meets an old result, and a run that two configs share is played once.
"""

import hashlib
import json
import secrets
import sys
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ruleweave.errors import InputError
from ruleweave.options import Choice
from ruleweave.rules.rule import Rules
from ruleweave_plugins.tasks.experiment.job import Job, Record

FORMAT_VERSION = 1
MAX_LINE_BYTES = 200_000_000
_COUNTS, _AMOUNTS = ("steps", "goals", "rules"), ("reward", "seconds")


class Keys:
    """Gives each job its digest. The parts that jobs share are digested once."""

    def __init__(self) -> None:
        self._salt = f"{FORMAT_VERSION} {version('ruleweave')} {np.__version__}".encode()
        self._parts: dict[int, tuple[object, bytes]] = {}
        self._sources: dict[str, bytes] = {}

    def __call__(self, job: Job) -> str:
        digest = hashlib.sha256(self._salt)
        for part in attrs.astuple(job, recurse=False):
            if id(part) not in self._parts:
                self._parts[id(part)] = part, hashlib.sha256(b"\0".join(self._text(part))).digest()
            digest.update(self._parts[id(part)][1])
        return digest.hexdigest()[:32]

    def _text(self, value: Any) -> Iterator[bytes]:
        if isinstance(value, Choice):
            yield self._source(type(value.plugin).__module__.partition(".")[0])
        if isinstance(value, np.ndarray):
            yield from (repr(value.shape).encode(), value.tobytes())
        elif isinstance(value, Path):
            yield _contents(value)
        elif isinstance(value, Rules):
            yield ascii(str(value)).encode()
        elif attrs.has(type(value)):
            yield type(value).__name__.encode()
            yield from self._text(attrs.astuple(value, recurse=False))
        elif isinstance(value, Mapping):
            yield from self._text(list(value.items()))
        elif isinstance(value, list | tuple) and not all(type(each) is str for each in value):
            yield str(len(value)).encode()
            for each in value:
                yield from self._text(each)
        else:
            yield ascii(value).encode()

    def _source(self, package: str) -> bytes:
        """A plugin's code. Code with no file, as in a notebook, never counts as unchanged."""
        if package not in self._sources:
            files = source_files(package)
            code = b"".join(map(_contents, files)) or secrets.token_bytes()
            self._sources[package] = code
        return self._sources[package]


def source_files(package: str) -> list[Path]:
    """The Python files of a package, or of a lone module, that has been imported."""
    module = sys.modules.get(package)
    files = [p for at in getattr(module, "__path__", ()) for p in Path(at).rglob("*.py")]
    files = sorted(files) or [Path(getattr(module, "__file__", None) or "")]
    return [file for file in files if file.is_file()]


def _contents(path: Path) -> bytes:
    if path.is_dir():
        return b"".join(bytes(each) + _contents(each) for each in sorted(path.iterdir()))
    if not path.is_file():
        return bytes(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class Journal:
    """A file with one line of JSON for each finished run. Lines are only ever added."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._file = path.open("a+b")
        except OSError as error:
            raise InputError(f"cannot write it: {error.strerror}", path) from None
        self._is_torn = False

    def read(self, wanted: Container[str]) -> dict[str, Record]:
        """The records with these keys. A line that a kill left unfinished is passed over."""
        records = {}
        self._file.seek(0)
        while line := self._file.readline(MAX_LINE_BYTES):
            self._is_torn = not line.endswith(b"\n")
            try:
                fields = json.loads(line)
                if fields["key"] in wanted:
                    records[fields["key"]] = _record(fields)
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                continue
        return records

    def add(self, key: str, record: Record) -> None:
        """Keep a record. It is with the operating system before this returns."""
        is_whole = np.array_equal(record.curve, np.rint(record.curve)) and record.goals > 0
        fields = {name: getattr(record, name) for name in (*_COUNTS, *_AMOUNTS)}
        curve = (record.curve.astype(np.int64) if is_whole else record.curve).tolist()
        line = json.dumps({"key": key, **fields, "curve": curve}, separators=(",", ":"))
        try:
            self._file.write((f"\n{line}\n" if self._is_torn else f"{line}\n").encode())
            self._file.flush()
        except OSError as error:
            raise InputError(f"cannot write it: {error.strerror}", self._path) from None
        self._is_torn = False

    def close(self) -> None:
        with suppress(OSError):  # `add` has reported a line that could not be written
            self._file.close()


def _record(fields: dict[str, Any]) -> Record:
    steps, goals, rules = (int(fields[name]) for name in _COUNTS)
    reward, seconds = (float(fields[name]) for name in _AMOUNTS)
    record = Record(fields["curve"], steps, goals, reward, rules, seconds)
    if not (0 <= goals <= len(record.curve) <= steps < 2**62 and len(record.curve)):
        raise ValueError("the counts disagree")
    return record
