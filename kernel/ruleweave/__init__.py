"""Learners that people can read and correct. Names load on first use, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleweave.config import load_config
    from ruleweave.errors import InputError
    from ruleweave.hooks import Offer, hookimpl

__all__ = ["InputError", "Offer", "hookimpl", "load_config"]

_HOMES = {
    "InputError": "errors",
    "Offer": "hooks",
    "hookimpl": "hooks",
    "load_config": "config",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ruleweave' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ruleweave.{_HOMES[name]}"), name)
