"""Learners that people can read and correct. Names load on first use, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleweave.agents.driver import load_agent, make_agent
    from ruleweave.agents.solve import solve
    from ruleweave.config import load_config
    from ruleweave.errors import InputError
    from ruleweave.experiments.task import experiment
    from ruleweave.grids.classifier import fit_grids, load_grid_classifier
    from ruleweave.grids.compressed import compress, decompress
    from ruleweave.grids.patterns import find_patterns, load_patterns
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
    "compress",
    "cross_validate",
    "decompress",
    "experiment",
    "find_patterns",
    "fit_grids",
    "format_rules",
    "hookimpl",
    "load_agent",
    "load_config",
    "load_grid_classifier",
    "load_model",
    "load_patterns",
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
    "compress": "grids.compressed",
    "cross_validate": "tables.evaluation",
    "decompress": "grids.compressed",
    "experiment": "experiments.task",
    "find_patterns": "grids.patterns",
    "fit_grids": "grids.classifier",
    "format_rules": "rules.layout",
    "hookimpl": "hooks",
    "load_agent": "agents.driver",
    "load_config": "config",
    "load_grid_classifier": "grids.classifier",
    "load_model": "tables.saving.model_file",
    "load_patterns": "grids.patterns",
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
