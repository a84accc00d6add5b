"""Configs: one TOML file names a task and the plugins that do it."""

import json
import platform
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import attrs

from ruleweave.errors import InputError
from ruleweave.files import check_writable, make_folder, read_text, write_text
from ruleweave.hooks import POINTS
from ruleweave.options import Origin, Typed, as_table, fill, options_of, plain
from ruleweave.registry import installed

MAX_CONFIG_BYTES = 1_000_000


class Task(Protocol):
    """A frozen attrs class whose fields are a config's keys."""

    def check(self) -> None:
        """Read the inputs and raise what a run would raise about them, for `run --check`."""

    def run(self, out: Path) -> str:
        """Write the results into the folder `out`, and return a summary for people."""


@attrs.frozen
class Config:
    """A config whose keys and plugins have been checked."""

    path: Path
    kind: str
    task: Task

    def run(self, out: Path | str | None = None) -> str:
        """Run the task. `out` gets its results, and run.json: the resolved config and versions."""
        is_nameless = self.path.stem == "config"  # as every example's is
        name = self.path.resolve().parent.name if is_nameless else self.path.stem
        out = Path("results", name) if out is None else Path(out)
        new_folders = [folder for folder in (out, *out.parents) if not folder.exists()]
        make_folder(out)
        check_writable(out / "run.json")
        before, summary = _contents(out), None
        try:
            summary = self.task.run(out)
        finally:  # a run that was refused leaves no trace
            if summary is not None or _contents(out) != before:
                write_text(out / "run.json", json.dumps(self._record(), indent=2) + "\n")
            else:
                _remove_empty(new_folders)
        return f"{summary}\nResults are in {out}"

    def _record(self) -> dict[str, Any]:
        versions = {name: version(name) for name in ("ruleweave", "numba", "numpy")}
        return {
            "config": {"task": self.kind, **plain(self.task)},
            "versions": {"python": platform.python_version(), **versions},
        }


def _contents(folder: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in folder.glob("[!.]*")}


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def load_config(path: Path | str, settings: Iterable[str] = ()) -> Config:
    """Read a config, and check its keys and plugins.

    Args:
        path: a TOML file. Paths in it are relative to its folder.
        settings: texts such as "goals=50" or "agent.timing=paper", which override the file.

    Example:
        print(load_config("noisy.toml", ["seed=2"]).run("results/noisy"))
    """
    path = Path(path)
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        values = override(tomllib.loads(text), settings)
        kind = str(values.pop("task", ""))
        origin = Origin(path.resolve().parent)
        task = fill(installed().find("task", kind).load(), values, origin)
        _refuse_code(task, values, origin)
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(str(error), path) from None
    except RecursionError:
        raise InputError("values are nested too deeply", path) from None
    return Config(path, kind, task)


def _refuse_code(task: Any, values: dict[str, Any], origin: Origin) -> None:
    """A task may run code only because of a setting, which comes from the caller."""
    if not (hasattr(task, "runs_code") and task.runs_code()):
        return
    cls: Any = type(task)
    options = options_of(cls)
    from_file = {
        key: value
        for key, value in values.items()
        if not isinstance(value, Typed) or options[key][0].default is attrs.NOTHING
    }
    if what := fill(cls, from_file, origin).runs_code():
        raise InputError(f"a file may not {what}; give it with --set, or from Python")


def override(values: dict[str, Any], settings: Iterable[str]) -> dict[str, Any]:
    """Apply "dotted.key=value" settings to a config's values, in place."""
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"expected key=value, found {setting!r}")
        *tables, last = key.strip().split(".")
        inner = values
        for name in tables:
            if name in POINTS and isinstance(inner.get(name), str):
                inner[name] = as_table(name, inner[name])
            inner = inner.setdefault(name, {})
            if not isinstance(inner, dict):
                raise InputError(f"{name} is not a table, so set it whole", key)
        inner[last] = Typed(value.strip())
    return values
