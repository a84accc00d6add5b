"""Learners that people can read and correct. Names load on first use, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ruleweave.agents.driver import load_agent, make_agent
    from ruleweave.config import load_config
    from ruleweave.errors import InputError
    from ruleweave.hooks import Offer, hookimpl
    from ruleweave.rules.check import check_rules
    from ruleweave.rules.layout import format_rules
    from ruleweave.rules.parser import parse_rules
    from ruleweave_plugins.tasks.classify.checking import check_table_rules
    from ruleweave_plugins.tasks.classify.evaluation import assess, cross_validate
    from ruleweave_plugins.tasks.classify.examples import read_examples
    from ruleweave_plugins.tasks.classify.export.writing import export_model
    from ruleweave_plugins.tasks.classify.learner import Learner
    from ruleweave_plugins.tasks.classify.reading.files import TableFile
    from ruleweave_plugins.tasks.classify.saving.model_file import load_model, save_model
    from ruleweave_plugins.tasks.experiment.task import experiment
    from ruleweave_plugins.tasks.learn.task import learn
    from ruleweave_plugins.tasks.patterns.classifier import fit_grids, load_grid_classifier
    from ruleweave_plugins.tasks.patterns.compressed import compress, decompress
    from ruleweave_plugins.tasks.patterns.patterns import find_patterns, load_patterns
    from ruleweave_plugins.tasks.solve.task import solve

__all__ = [
    "InputError",
    "Learner",
    "Offer",
    "TableFile",
    "assess",
    "check_rules",
    "check_table_rules",
    "compress",
    "cross_validate",
    "decompress",
    "experiment",
    "export_model",
    "find_patterns",
    "fit_grids",
    "format_rules",
    "hookimpl",
    "learn",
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
    "InputError": "ruleweave.errors",
    "Learner": "ruleweave_plugins.tasks.classify.learner",
    "Offer": "ruleweave.hooks",
    "TableFile": "ruleweave_plugins.tasks.classify.reading.files",
    "assess": "ruleweave_plugins.tasks.classify.evaluation",
    "check_rules": "ruleweave.rules.check",
    "check_table_rules": "ruleweave_plugins.tasks.classify.checking",
    "compress": "ruleweave_plugins.tasks.patterns.compressed",
    "cross_validate": "ruleweave_plugins.tasks.classify.evaluation",
    "decompress": "ruleweave_plugins.tasks.patterns.compressed",
    "experiment": "ruleweave_plugins.tasks.experiment.task",
    "export_model": "ruleweave_plugins.tasks.classify.export.writing",
    "find_patterns": "ruleweave_plugins.tasks.patterns.patterns",
    "fit_grids": "ruleweave_plugins.tasks.patterns.classifier",
    "format_rules": "ruleweave.rules.layout",
    "hookimpl": "ruleweave.hooks",
    "learn": "ruleweave_plugins.tasks.learn.task",
    "load_agent": "ruleweave.agents.driver",
    "load_config": "ruleweave.config",
    "load_grid_classifier": "ruleweave_plugins.tasks.patterns.classifier",
    "load_model": "ruleweave_plugins.tasks.classify.saving.model_file",
    "load_patterns": "ruleweave_plugins.tasks.patterns.patterns",
    "make_agent": "ruleweave.agents.driver",
    "parse_rules": "ruleweave.rules.parser",
    "read_examples": "ruleweave_plugins.tasks.classify.examples",
    "save_model": "ruleweave_plugins.tasks.classify.saving.model_file",
    "solve": "ruleweave_plugins.tasks.solve.task",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ruleweave' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
