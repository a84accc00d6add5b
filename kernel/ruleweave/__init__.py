"""Learners that people can read and correct. Names load on first use, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleweave.agents.driver import load_agent, make_agent
    from ruleweave.agents.solve import solve
    from ruleweave.config import load_config
    from ruleweave.errors import InputError
    from ruleweave.hooks import Offer, hookimpl
    from ruleweave.rules.parser import parse_rules

__all__ = [
    "InputError",
    "Offer",
    "hookimpl",
    "load_agent",
    "load_config",
    "make_agent",
    "parse_rules",
    "solve",
]

_HOMES = {
    "InputError": "errors",
    "Offer": "hooks",
    "hookimpl": "hooks",
    "load_agent": "agents.driver",
    "load_config": "config",
    "make_agent": "agents.driver",
    "parse_rules": "rules.parser",
    "solve": "agents.solve",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ruleweave' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ruleweave.{_HOMES[name]}"), name)
