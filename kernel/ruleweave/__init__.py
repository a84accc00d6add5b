"""Learners that people can read and correct. Names load on first use, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleweave.agents.driver import load_agent, make_agent
    from ruleweave.agents.solve import solve
    from ruleweave.config import load_config
    from ruleweave.errors import InputError
    from ruleweave.experiments.task import experiment
    from ruleweave.hooks import Offer, hookimpl
    from ruleweave.rules.check import check_rules
    from ruleweave.rules.layout import format_rules
    from ruleweave.rules.parser import parse_rules
    from ruleweave.tables.evaluation import cross_validate
    from ruleweave.tables.examples import read_examples
    from ruleweave.tables.learner import Learner
    from ruleweave.tables.saving.model_file import load_model, save_model

__all__ = [
    "InputError",
    "Learner",
    "Offer",
    "check_rules",
    "cross_validate",
    "experiment",
    "format_rules",
    "hookimpl",
    "load_agent",
    "load_config",
    "load_model",
    "make_agent",
    "parse_rules",
    "read_examples",
    "save_model",
    "solve",
]

_HOMES = {
    "InputError": "errors",
    "Learner": "tables.learner",
    "Offer": "hooks",
    "check_rules": "rules.check",
    "cross_validate": "tables.evaluation",
    "experiment": "experiments.task",
    "format_rules": "rules.layout",
    "hookimpl": "hooks",
    "load_agent": "agents.driver",
    "load_config": "config",
    "load_model": "tables.saving.model_file",
    "make_agent": "agents.driver",
    "parse_rules": "rules.parser",
    "read_examples": "tables.examples",
    "save_model": "tables.saving.model_file",
    "solve": "agents.solve",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ruleweave' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ruleweave.{_HOMES[name]}"), name)
