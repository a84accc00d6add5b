"""The agent's parts as arrays for a file, and back. Compiled code trusts what is checked here."""

from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.contracts import Interface
from ruleweave.agents.observations import CUT
from ruleweave.archive import Arrays
from ruleweave_plugins.agents.belief.advice import Advice
from ruleweave_plugins.agents.belief.chain import MAX_STATES, Results
from ruleweave_plugins.agents.belief.history import ONWARD, STEP, UNSEEN, WINDOW, History
from ruleweave_plugins.agents.belief.learner import NEW_TRIP, Learner
from ruleweave_plugins.agents.belief.model import Model
from ruleweave_plugins.agents.belief.planner import PLANS, Plans
from ruleweave_plugins.agents.belief.policy import Policy
from ruleweave_toolkit.counted.expert import NONE

T = TypeVar("T")
_Named = dict[str, NDArray[Any]]

# The type and the axes of each array of a model and its plans. Equal letters have equal lengths.
_MODEL = {
    "start": ("f4", "S"),
    "transitions": ("f4", "MSS"),
    "results": ("f4", "MCS"),
    "result_shares": ("f4", "C"),
    "rewards": ("f4", "MS"),
    "tries": ("f4", "MS"),
    "visits": ("f4", "S"),
    "emissions": ("f4", "VS"),
    "useful": ("?", "N"),
    "symbols": ("i8", "Y"),
    "symbol_shares": ("f8", "Y"),
    "symbol_of": ("i8", "O"),
    "shows": ("f4", "YS"),
}
_STEPS = "observation", "state", "action", "ending", "result", "reward"
_PLANS = {"values": ("f4", "SP"), "actions": ("i8", "P"), "idle": ("i8", "P")}
_ADVICE = "lifts", "visits", "trust", "failing"


def fields(prefix: str, record: Any) -> _Named:
    """A copy of each field of an attrs class."""
    return {f"{prefix}.{name}": np.array(value) for name, value in attrs.asdict(record).items()}


def rebuilt(prefix: str, like: T, arrays: Arrays) -> T:
    """The record that `fields` was given, if it holds only numbers."""
    numbers = attrs.asdict(like).items()  # type: ignore[arg-type]
    return type(like)(**{n: type(v)(_finite(arrays, f"{prefix}.{n}").item()) for n, v in numbers})


def snapshot(learner: Learner, policy: Policy, advice: Advice | None) -> _Named:
    """All that the parts hold, but for what follows from the interface and the rules."""
    steps = learner.history.steps
    arrays = {f"steps.{name}": steps[name].copy() for name in _STEPS}
    arrays |= fields("progress", learner.progress) | fields("planning", policy.planning)
    arrays |= fields("weights", learner.chain.weights) | {
        "chain": np.array([learner.chain.cursor, learner.chain.trial])
    }
    if learner.has_model:
        model = learner.model
        arrays |= {f"model.{name}": getattr(model, name) for name in _MODEL}
        arrays |= {"levels": model.classes.levels, "edges": np.array(model.edges)}
        arrays |= {f"plans.{name}": getattr(policy.plans, name).copy() for name in _PLANS}
        arrays["belief"] = learner.belief
    if advice:
        arrays |= {f"advice.{name}": getattr(advice, name).copy() for name in _ADVICE}
        arrays |= fields("standing", advice.standing)
    return arrays


def resume(learner: Learner, policy: Policy, interface: Interface, arrays: Arrays) -> None:
    """Fill new parts from a snapshot."""
    learner.history = _history(interface, arrays)
    learner.progress = progress = rebuilt("progress", learner.progress, arrays)
    _require("progress", NEW_TRIP <= progress.last_action < len(interface.actions))
    _require("progress", 0 <= progress.new_steps <= 2 * WINDOW)
    _require("progress", progress.last_action >= 0 or not progress.is_recorded)
    _require("progress", len(learner.history) > 0 or progress.last_action == NEW_TRIP)
    policy.planning = rebuilt("planning", policy.planning, arrays)
    chain, sensors = learner.chain, learner.sensors.readings.shape[1]
    chain.cursor, chain.trial = map(int, arrays["chain"])
    chain.weights.start = float(_finite(arrays, "weights.start"))
    chain.weights.emissions = weights = _finite(arrays, "weights.emissions").astype(np.float64)
    _require("weights", chain.weights.start > 0 and weights.ndim == 1 and len(weights) <= sensors)
    _require("weights", weights > 0)
    if "belief" in arrays:
        _resume_model(learner, policy, interface, arrays)


def resume_advice(advice: Advice | None, arrays: Arrays) -> bool:
    """False if the automaton is not the saved one, as observations came after the last step."""
    if advice is None:
        return True
    if any(np.shape(arrays.get(f"advice.{n}", 0)) != getattr(advice, n).shape for n in _ADVICE):
        return False
    for name in _ADVICE:
        getattr(advice, name)[:] = arrays[f"advice.{name}"]
    advice.standing = rebuilt("standing", advice.standing, arrays)
    _require("standing", NONE <= advice.standing.state < len(advice.lifts))
    return True


def _history(interface: Interface, arrays: Arrays) -> History:
    steps = np.zeros(len(arrays["steps.state"]), STEP)
    for name in _STEPS:
        steps[name] = _finite(arrays, f"steps.{name}")
    _require("steps", len(steps) <= WINDOW and (steps["ending"][-1:] != ONWARD).all())
    _within("observation", steps["observation"], UNSEEN, len(interface.observations))
    _within("state", steps["state"], 0, MAX_STATES)
    _within("action", steps["action"], 0, len(interface.moves))
    _within("ending", steps["ending"], CUT, ONWARD + 1)
    return History(steps)


def _resume_model(learner: Learner, policy: Policy, interface: Interface, arrays: Arrays) -> None:
    classes = Results(_finite(arrays, "levels").astype(np.float64).ravel())
    sizes = {"M": len(interface.moves), "P": PLANS, "C": len(classes)}
    tables = {n: _checked(arrays, f"model.{n}", *kind, sizes) for n, kind in _MODEL.items()}
    learner.model = model = Model(classes=classes, edges=int(arrays["edges"]), **tables)
    learner.belief = _checked(arrays, "belief", "f4", "S", sizes)
    policy.plans = Plans(
        *(_checked(arrays, f"plans.{n}", *kind, sizes) for n, kind in _PLANS.items())
    )
    _require("model", min(sizes["S"], sizes["Y"], sizes["C"]) > 0 and len(learner.history) > 0)
    _require("model", sizes["N"] <= len(learner.sensors.names))
    _within("symbols", model.symbols, 0, len(interface.observations))
    _within("symbol_of", model.symbol_of, UNSEEN, sizes["Y"])
    _within("plans", policy.plans.actions, 0, len(interface.actions))
    policy.pose(model)


def _checked(arrays: Arrays, name: str, kind: str, axes: str, sizes: dict[str, int]) -> Any:
    array = _finite(arrays, name)
    shape = tuple(
        sizes.setdefault(axis, size) for axis, size in zip(axes, array.shape, strict=True)
    )
    _require(name, array.dtype == kind and array.shape == shape)
    return np.array(array, order="C")


def _finite(arrays: Arrays, name: str) -> NDArray[Any]:
    _require(name, np.isfinite(arrays[name]))
    return arrays[name]


def _within(name: str, values: NDArray[Any], low: int, end: int) -> None:
    _require(name, (low <= values) & (values < end))


def _require(name: str, holds: Any) -> None:
    if not np.all(holds):
        raise ValueError(f"{name} is out of range")
