"""The agent's records as arrays for a file, and back, with every index checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleweave.agents.observations import CUT
from ruleweave.archive import Arrays
from ruleweave_plugins.agents.belief import memory
from ruleweave_plugins.agents.belief.memory import Record, Records
from ruleweave_plugins.agents.belief.rows import SLOTS
from ruleweave_plugins.agents.belief.scout import BARRED

# Fields that follow from the interface, or that hold nothing between steps.
UNSAVED = {"moves", "user_discount", "noise", "log_noise", "uniform", "trail", "tally", "spare"}
UNSAVED |= {"prior", "welcome", "is_narrow", "stands_in"}
UNSAVED |= {"earlier", "group", "latest", "group_outcomes", "group_pays", "group_tries"}
UNSAVED |= {"sensors", "values", "reading", "observation"}
_LARGE = 2**62


def fields(prefix: str, records: Records) -> dict[str, NDArray[Any]]:
    """A view of each saved field."""
    names = (name for name in records.dtype.names or () if name not in UNSAVED)
    return {f"{prefix}.{name}": np.asarray(records[name]) for name in names}


def upgraded(arrays: Arrays) -> Arrays:
    """Arrays in the present format. Version 1 pinned only the six steps before `pinned`."""
    if "core.pinned" not in arrays:
        return arrays
    back = arrays["core.pinned"].reshape(1, 1) - np.arange(memory.WINDOW)
    return {**arrays, "core.is_pinned": ((back > 0) & (back <= 6)).astype(np.uint8)}


def copy_into(places: Arrays, arrays: Arrays) -> None:
    """Fill views from stored arrays of the same names, types and shapes."""
    for name, place in places.items():
        stored = arrays[name]
        if (stored.dtype, stored.shape) != (place.dtype, place.shape):
            raise ValueError(f"{name} has the wrong type or shape")
        if not np.isfinite(stored).all():
            raise ValueError(f"{name} is not finite")
        place[...] = stored


def check_indices(core: Record, actions: Records, observations: int) -> None:
    """Raise ValueError unless compiled code can trust every count and index."""
    symbols = min(observations + 2, memory.SYMBOLS)
    ranges = {
        "steps": (0, memory.WINDOW + 1),
        "symbol known sign_symbol opening": (0, symbols),
        "slot": (0, SLOTS),
        "action plan_action last_action trip_action move script": (0, len(actions)),
        "ending": (CUT, 1),
        "payoff": (0, memory.PAYOFFS),
        "payoffs": (0, memory.PAYOFFS + 1),
        "symbols": (0, symbols),
        "signs": (0, SLOTS + 1),
        "cursor": (0, max(core.steps, 1)),
        "outdated calm": (-_LARGE, core.steps + 1),
        "fresh": (0, 1000),
        "trips goals lived last_goal trip_steps plan_clock": (0, _LARGE),
        "trip_observation": (0, max(observations, 1)),
        "learning was_crowded is_blurred must_think scouting is_settled": (0, 2),
        "nodes": (1, memory.NODES + 1 - bool(core.scouting)),
        "node route parent": (0, core.nodes),
        "outcome": (BARRED, symbols),
        "context": (0, memory.BUCKETS),
        "scripted": (0, len(core.script) + 1),
    }
    for names, (low, end) in ranges.items():
        for name in names.split():
            _require(name, (low <= core[name]) & (core[name] < end))
    _require("child", (actions["child"] >= 0) & (actions["child"] < core.nodes))
    _require("parent", core.parent < np.maximum(np.arange(memory.NODES), 1))
    _require("is_known", np.count_nonzero(core.is_known) == core.symbols)
    _require("ending", core.ending[max(core.steps - 1, 0)] < 0 or core.steps == 0)
    _require("trip_steps", core.steps > 0 or not core.is_recorded)


def _require(name: str, holds: Any) -> None:
    if not np.all(holds):
        raise ValueError(f"{name} is out of range")
