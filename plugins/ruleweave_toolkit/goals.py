"""What environments share in turning a user's names into goals and a reset."""

from collections.abc import Collection, Iterable

from ruleweave.errors import InputError, unknown


def unused(name: str, taken: Collection[object]) -> str:
    """A name of our own, lengthened until it is none of the system's."""
    while name in taken:
        name += "+"
    return name


def check_goals(
    kind: str, goals: Iterable[str], names: Collection[str], reachable: list[str], source: object
) -> None:
    """Refuse a goal that is none of the `names`, or that no trip can get to."""
    for goal in goals:
        if goal not in names:
            raise InputError(unknown(f"goal {kind}", goal, reachable), source)
        if goal not in reachable:
            choices = unknown(kind, goal, reachable).removeprefix(f"unknown {kind} {goal!r}")
            cause = f"the goal {kind} {goal!r} cannot be reached from the start{choices}"
            raise InputError(cause, source)
