"""Variables in words: `a AND NOT b`, `NOT (a OR b)`, or on a grid `wall(t) AND wall(t + x)`."""

from collections.abc import Sequence
from operator import neg

from ruleweave.grids.bits import Shift, Variable
from ruleweave.grids.relations import State
from ruleweave_plugins.learners.reexpression.geometry import Geometry, moved

_DEPTH = 3
"""An expression that is negated more deeply than this is called by its name."""


def describe(
    variables: Sequence[Variable],
    axes: Sequence[str],
    geometry: Geometry,
    variable: int,
    box: tuple[Shift, Shift],
) -> str:
    """A variable in words. Shifts count from the low corner of its bounding `box`."""
    low, high = box

    def name(index: int, shift: Shift) -> str:
        """As a spec would write it."""
        own = variables[index]
        moves = zip(axes, shift, strict=True)
        steps = (_steps(count, axis) for axis, count in moves if count and axis not in own.lacks)
        return own.name if low == high else f"{own.name}(t{''.join(steps)})"

    def words(state: State, depth: int) -> str:
        """The state as one term: in brackets, if it is compound and below the top."""
        if state.variable < geometry.inputs or depth > _DEPTH:
            text = name(state.variable, state.shift)
            is_phrase = " " in variables[state.variable].name
            return text if state.value else f"NOT ({text})" if is_phrase else f"NOT {text}"
        leaves = [
            leaf._replace(shift=moved(leaf.shift, state.shift))
            for leaf in geometry.leaves(state.variable)
        ]
        is_or = not any(leaf.value for leaf in leaves)
        terms = (words(leaf._replace(value=leaf.value | is_or), depth + 1) for leaf in leaves)
        text = (" OR " if is_or else " AND ").join(dict.fromkeys(terms))
        if is_or == bool(state.value):
            return f"NOT ({text})"
        return f"({text})" if depth else text

    return words(State(variable, tuple(map(neg, low)), 1), 0)


def _steps(count: int, axis: str) -> str:
    return f" + {axis}" if count == 1 else f" + {count}*{axis}"
