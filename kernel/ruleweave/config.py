"""Configs: one TOML file names a task and the plugins that do it."""

import json
import platform
import tomllib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import attrs

from ruleweave.errors import InputError
from ruleweave.files import make_folder, read_text, write_text
from ruleweave.hooks import POINTS
from ruleweave.options import Origin, Typed, as_table, fill, plain
from ruleweave.registry import installed

MAX_CONFIG_BYTES = 1_000_000


class Task(Protocol):
    """A frozen attrs class whose fields are a config's keys; one of them is `seed`."""

    def check(self) -> None:
        """Read the inputs and raise what a run would raise about them, without running."""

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
        self.task.check()
        make_folder(out)
        versions = {name: version(name) for name in ("ruleweave", "numba", "numpy")}
        record = {
            "config": {"task": self.kind, **plain(self.task)},
            "versions": {"python": platform.python_version(), **versions},
        }
        write_text(out / "run.json", json.dumps(record, indent=2) + "\n")
        return f"{self.task.run(out)}\nResults are in {out}"


def load_config(path: Path | str, settings: Iterable[str] = ()) -> Config:
    """Read a config. Each setting, "key=value" or "table.key=value", overrides the file."""
    path = Path(path)
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        values = override(tomllib.loads(text), settings)
        kind = str(values.pop("task", ""))
        task = fill(installed().find("task", kind).load(), values, Origin(path.resolve().parent))
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(str(error), path) from None
    except RecursionError:
        raise InputError("values are nested too deeply", path) from None
    return Config(path, kind, task)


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
