"""Contract checks: one for each extension point, which every built-in passes.

In a plugin's own tests, call `check_plugin("agent", "my-agent")`.
"""

import importlib

from ruleweave.options import choose

__all__ = ["check_plugin"]


def check_plugin(point: str, spec: object) -> None:
    """Raise AssertionError, saying what to fix, if the plugin breaks its point's contract.

    `spec` names it as a config does: "nsm", "nsm:timing=paper", or a dict with a "name".
    """
    plugin = choose(point, spec).plugin
    importlib.import_module(f"{__name__}.{point}").check(plugin)
