"""What the checks share: a way to fail, and two small environments."""

from collections.abc import Iterator
from contextlib import contextmanager

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.machine import Edge, Machine
from ruleweave.agents.observations import CUT, FAILURE, GOAL, readings_of


def require(holds: object, fix: str) -> None:
    """Fail with a message, even under `python -O`."""
    if not holds:
        raise AssertionError(fix)


@contextmanager
def trying(what: str) -> Iterator[None]:
    """Turn a plugin's exception into a failure that says what it was doing."""
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(f"{what} raised {type(error).__name__}: {error}") from error


def ladder() -> Machine:
    """Four rungs with the goal on top. Jumping may fail, and there is a reset."""

    def rung(height: int, probability: float = 1.0) -> Edge:
        return Edge(GOAL if height > 3 else height, readings_of(height % 2), probability)

    edges = {}
    for height in range(4):
        edges[height, 0] = [rung(max(height - 1, 0))]
        edges[height, 1] = [rung(height + 1)]
        edges[height, 2] = [rung(height + 2, 0.5), Edge(FAILURE, probability=0.5)]
    start = [rung(0, 0.5), rung(1, 0.5)]
    return Machine.from_edges("ladder", "0123", ("down", "up", "jump"), start, edges, reset="reset")


class Counter(System):
    """Pays rewards, times out, and keeps showing observations and sensors that are new."""

    actions = ("add", "wait")

    def __init__(self) -> None:
        self._count = 0

    def start(self) -> None:
        return None

    def step(self, action: str) -> Outcome:
        self._count += 1
        if self._count % 7 == 0:
            return Outcome(reward=1.0, ending=GOAL if action == "add" else CUT)
        return Outcome({f"sensor{self._count // 100}": self._count // 5}, -0.5)
