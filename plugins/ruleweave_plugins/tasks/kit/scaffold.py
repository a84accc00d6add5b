"""`ruleweave plugins new`: a package around one of the templates."""

import re
from importlib import resources
from pathlib import Path

from ruleweave.errors import InputError, unknown
from ruleweave.files import make_folder, write_text
from ruleweave.hooks import POINTS
from ruleweave.registry import installed

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "0.1.0"
description = "A ruleweave plugin"
requires-python = ">=3.11"
# ruleweave is not on PyPI, so it is not listed here. Install it first, by path or git URL.
dependencies = ["attrs", "click", "numpy"]

[project.entry-points.ruleweave]
{name} = "{package}"

[tool.hatch.build.targets.wheel]
packages = ["{package}"]
"""
_HOOK = '''\
"""What this package offers. Every ruleweave command imports it, so keep it light."""

from ruleweave import Offer, hookimpl


@hookimpl
def {hook}() -> list[Offer]:
    return [Offer("{name}", "A new {kind} plugin", "{package}.{kind}:{target}"{suffixes})]
'''
_TEST = """\
from ruleweave.testing import check_plugin


def test_keeps_its_contract():
    check_plugin("{kind}", "{name}")
"""


def write_package(folder: Path, kind: str) -> None:
    """Write an installable package that offers one plugin, named after the folder."""
    name = folder.name
    if kind not in POINTS:
        raise InputError(unknown("kind", kind, POINTS))
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]*[A-Za-z0-9])?", name):
        raise InputError("a name has letters, digits, - and _, and begins with a letter", folder)
    taken = ["ruleweave", "run", *(offer.name for offer in installed().offers(kind))]
    if name.lower() in taken:
        raise InputError(f"the name {name!r} is taken; choose another")
    if folder.exists():
        raise InputError("this exists already; choose another name", folder)
    # The suffix keeps the package from hiding a module of the same name.
    package = name.lower().replace("-", "_") + "_plugin"
    words = {"name": name, "package": package, "kind": kind, "hook": POINTS[kind].hook}
    words["target"] = "command" if kind == "command" else "Plugin"
    words["suffixes"] = ', (".jsonl",)' if kind == "reader" else ""
    template = resources.files("ruleweave_plugins.tasks.kit.templates") / f"{kind}.py"
    files = {
        "pyproject.toml": _PROJECT.format(**words),
        f"{package}/__init__.py": _HOOK.format(**words),
        f"{package}/{kind}.py": template.read_text("utf-8"),
        f"tests/test_{package}.py": _TEST.format(**words),
    }
    for path, text in files.items():
        make_folder((folder / path).parent)
        write_text(folder / path, text, force=True)
