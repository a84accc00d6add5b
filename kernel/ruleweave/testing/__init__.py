"""Contract checks: one for each extension point, which every built-in passes.

In a plugin's own tests, call `check_plugin("agent", "my-agent")`.
"""

import importlib

from ruleweave.errors import InputError, unknown
from ruleweave.hooks import POINTS
from ruleweave.options import Choice, as_table, choose
from ruleweave.registry import installed

__all__ = ["check_plugin"]


def check_plugin(point: str, spec: object) -> None:
    """Raise AssertionError, saying what to fix, if the plugin breaks its point's contract.

    `spec` names it as a config does: "nsm", "nsm:timing=paper", or a dict with a "name".
    A plugin with required options gives values to check it with in a class variable `example`.
    """
    if point not in POINTS:
        raise InputError(unknown("kind", point, POINTS))
    contract = importlib.import_module(f"{__name__}.{point}")
    if point == "command":
        contract.check(installed().find(point, str(spec)).load())
        return
    if not isinstance(spec, Choice):
        table = as_table(point, spec)
        cls = installed().find(point, str(table.get("name"))).load()
        spec = {**getattr(cls, "example", {}), **table} if len(table) == 1 else table
    contract.check(choose(point, spec).plugin)
