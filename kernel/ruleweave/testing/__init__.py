"""Contract checks: one for each extension point, which every built-in passes."""

import importlib

from ruleweave.errors import InputError, unknown
from ruleweave.hooks import POINTS
from ruleweave.options import Choice, as_table, choose
from ruleweave.registry import installed

__all__ = ["check_plugin"]


def check_plugin(point: str, spec: object) -> None:
    """Raise AssertionError, saying what to fix, if the plugin breaks its point's contract.

    Args:
        point: The extension point, such as "agent" or "reader".
        spec: The plugin as a config names it: "nsm", "nsm:timing=paper", or a dict with a "name".
            Required options are by default those of the plugin's class variable `example`.

    Example:
        >>> check_plugin("observation", "flip:0.2")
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
