"""A program as a System: it reads an action a line, and writes an observation a line."""

import logging
import os
import shlex
from pathlib import PurePath
from typing import ClassVar

import attrs
from attrs.validators import ge, gt, le
from numpy.random import Generator

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.observations import FAILURE, GOAL
from ruleweave.errors import InputError
from ruleweave_plugins.environments.program.child import Child

RESET = "reset"
ANNOUNCEMENT = "actions:"


@attrs.frozen
class Program:
    """If `reset` is among its actions, that line begins each trip. Else it is started anew.

    command: the program and its arguments, quoted as for a shell, though no shell is run.
    actions: the lines that it takes. If none are given, its first line is `actions: a, b, ...`.
    goal_output: the answers that are goals.
    failure_output: the answers that end a trip in failure.
    reset: whether agents may begin a new trip, at the cost of a step.
    timeout: the seconds that an answer may take.
    greeting: how many lines to skip when it starts.
    """

    command: str
    actions: tuple[str, ...] = ()
    goal_output: tuple[str, ...] = ("G",)
    failure_output: tuple[str, ...] = ()
    reset: bool = True
    timeout: float = attrs.field(default=5.0, validator=[gt(0.0), le(86_400.0)])
    greeting: int = attrs.field(default=0, validator=[ge(0), le(1000)])

    example: ClassVar = {"command": "cat", "actions": ["a", "G", RESET]}

    def runs_code(self) -> str:
        return "start a program"

    def open(self, rng: Generator) -> list[System]:
        if os.name != "posix":
            raise InputError("live programs need Linux, macOS or another POSIX system")
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"cannot split the command into words: {error}") from None
        if not words:
            raise InputError("the command is empty")
        return [ProgramSystem(words, self)]


class ProgramSystem(System):
    """A running program. A trip's first observation is the answer to `reset`, or else empty."""

    def __init__(self, words: list[str], options: Program) -> None:
        self.name, self._words, self._options = PurePath(words[0]).name, words, options
        self.endings = {output.strip(): FAILURE for output in options.failure_output}
        self.endings |= {output.strip(): GOAL for output in options.goal_output}
        actions = [action.strip() for action in self._launch()]
        self._can_reset, self._has_restarted = RESET in actions, False
        self.actions = tuple(action for action in actions if action != RESET)
        self.reset = RESET if options.reset else None
        is_sound = all(action and "\n" not in action for action in actions)
        if not (self.actions and is_sound and len(set(actions)) == len(actions)):
            self.close()
            raise InputError(f"expected different actions of one line each, found {actions}")

    def _launch(self) -> tuple[str, ...]:
        """Start the program, and give its actions."""
        self._child, self._is_new = Child(self._words, self._options.timeout), True
        for _ in range(self._options.greeting):
            self._child.read("greet")
        if self._options.actions:
            return self._options.actions
        line = self._child.read("name its actions (or give them with --actions)", errors="strict")
        if not line.startswith(ANNOUNCEMENT):
            self.close()
            cause = f"expected `{ANNOUNCEMENT} a, b` as its first line, found {line[:80]!r}"
            raise InputError(f"{cause}; or give them with --actions", self.name)
        return tuple(line.removeprefix(ANNOUNCEMENT).split(","))

    def start(self) -> str | None:
        if self._can_reset:
            return self._ask(RESET)
        if not self._is_new:
            if not self._has_restarted:
                note = "Starting the program anew for each trip; an action `reset` would be faster."
                logging.getLogger("ruleweave").info(note)
            self._has_restarted = True
            self.close()
            self._launch()
        return None

    def step(self, action: str) -> Outcome:
        answer = self._ask(action)
        return Outcome(answer, ending=self.endings.get(answer))

    def _ask(self, action: str) -> str:
        # A program may announce its actions although the user has chosen some of them.
        announces = self._is_new and self._options.actions
        self._is_new = False
        return self._child.ask(action, ANNOUNCEMENT if announces else None)

    def close(self) -> None:
        self._child.stop()
