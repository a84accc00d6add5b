"""`learn`, as a config's task and as a function."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import attrs

from ruleweave.agents.contracts import Environment
from ruleweave.agents.trips import TripSource
from ruleweave.errors import InputError
from ruleweave.files import check_writable, locate, write_text
from ruleweave.options import Choice, choose, fill
from ruleweave.rules.parser import RuleSource
from ruleweave_plugins.tasks.learn.result import Learned
from ruleweave_plugins.tasks.learn.session import Session, Settings

Spec = str | os.PathLike[str] | Mapping[str, Any] | Choice
File = str | os.PathLike[str]


@attrs.frozen
class LearnTask(Settings):
    """Learns a system's machine. Its keys are the arguments of `learn`."""

    environment: Annotated[Choice, "environment"]
    rules: Path | None = None
    history: Path | None = None
    against: Path | None = None

    def session(self, **fields: Any) -> Session:
        """The session that this task describes, with more fields."""
        return Session(self, self.rules, self.history, self.against, **fields)

    def check(self) -> None:
        with closing(self.session().begin(self.environment)):
            pass

    def run(self, out: Path) -> str:
        check_writable(summary := out / "results.json")
        session = self.session(
            output=out / "machine.dot",
            save_rules=out / "traces.rules",
            report=lambda learned: write_text(summary, learned.to_json() + "\n"),
        )
        learned = session.learn(self.environment)
        if learned.failure:
            raise InputError(f"{learned.failure}\n{learned}")
        return str(learned)


def learn(
    environment: Spec | Environment,
    output: File | None = None,
    *,
    observe: str | Sequence[Spec] | None = None,
    rules: RuleSource = None,
    history: TripSource | None = None,
    against: File | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    save_rules: File | None = None,
) -> Learned:
    """Learn the Mealy machine of a system that repeats itself from a reset.

    Args:
        environment: A name or file as on the command line, a table of options, or your own
            `System` or `Machine`. It needs a reset, and no goal.
        output: A file for the machine, in DOT. It is written however learning stops.
        observe: The observation functions, such as "mask:[0-9]+"; by default the environment's.
        rules: An expert's rules, as text or a `Path`.
        history: Trips to learn from first, or the path of a file of them.
        against: A DOT file of an older machine, to start from and to compare with.
        max_steps: The budget. Without one, it stops once the machine has stood unrefuted for 300
            steps a transition, and for as many steps as it took to find.
        seed: Fixes everything that is random.
        save_rules: A file for the trace to each output, as fixed rules.

    Returns:
        A `Learned`. Its `failure` says if the system did not repeat itself, and at which trace.

    Example:
        >>> learned = learn("knowledge:upload.dot")
        >>> len(learned.machine), learned.machine.run(["HELLO", "QUIT"])
        (9, ['ready', 'closed'])
    """
    settings = fill(Settings, {"observe": observe, "max_steps": max_steps, "seed": seed})
    session = Session(
        settings,
        rules,
        history,
        against=None if against is None else locate(against),
        output=None if output is None else Path(output),
        save_rules=None if save_rules is None else Path(save_rules),
    )
    if isinstance(environment, Environment):
        return session.learn(environment)
    return session.learn(choose("environment", environment))
