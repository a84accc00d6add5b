"""A child process that speaks in lines, cannot make us wait for ever, and never outlives us."""

import contextlib
import os
import select
import signal
import subprocess
import time
import weakref
from collections.abc import Sequence
from typing import NoReturn

from ruleweave.errors import InputError

MAX_LINE_BYTES = 65_536
GRACE_SECONDS = 0.3  # to exit once its input is closed, and again once it is told to


class Child:
    """The program's standard error is ours, so that its own messages show."""

    def __init__(self, words: Sequence[str], timeout: float) -> None:
        self._name, self._timeout, self._pending = words[0], timeout, b""
        try:
            self._process = process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env={"PYTHONUNBUFFERED": "1", **os.environ},
                start_new_session=True,  # Ctrl-C is for us, and its children can be ended with it
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot start it: {cause}", self._name) from None
        self.stop = weakref.finalize(self, _stop, process)
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin.fileno(), process.stdout.fileno()
        os.set_blocking(self._input, False)

    def ask(self, line: str, skip: str | None = None) -> str:
        """Send a line, and give the answer, passing over one line that begins with `skip`."""
        if not skip and (self._pending or _is_ready(self._output, select.POLLIN, 0)):
            extra = self.read(f"wait for {line!r}")
            self._fail(f"wrote {extra[:80]!r} unasked; it must answer each action with one line")
        data, deadline = os.fsencode(line) + b"\n", time.monotonic() + self._timeout
        while data:
            if not _is_ready(self._input, select.POLLOUT, deadline - time.monotonic()):
                self._fail(f"did not read {line!r} within {self._timeout:g} s")
            try:
                data = data[os.write(self._input, data[: select.PIPE_BUF]) :]
            except BrokenPipeError:
                self._died(f"read {line!r}")
        answer = self.read(f"answer {line!r}")
        return self.read(f"answer {line!r}") if skip and answer.startswith(skip) else answer

    def read(self, task: str, errors: str = "backslashreplace") -> str:
        """The next line, trimmed. `task` says what it is for, as in "name its actions"."""
        deadline = time.monotonic() + self._timeout
        while b"\n" not in self._pending[: MAX_LINE_BYTES + 1]:
            if len(self._pending) > MAX_LINE_BYTES:
                self._fail(f"wrote a line longer than the limit of {MAX_LINE_BYTES:,} bytes")
            if not _is_ready(self._output, select.POLLIN, deadline - time.monotonic()):
                self._fail(f"did not {task} within {self._timeout:g} s; does it flush each line?")
            if not (more := os.read(self._output, MAX_LINE_BYTES)):
                self._died(task)
            self._pending += more
        line, _, self._pending = self._pending.partition(b"\n")
        try:
            return line.decode(errors=errors).strip()
        except UnicodeDecodeError:
            self._fail(f"must write UTF-8 to {task}, but wrote {line[:80]!r}")

    def _died(self, task: str) -> NoReturn:
        try:
            status = self._process.wait(GRACE_SECONDS)
            how = f"exited with status {status}" if status >= 0 else f"died of signal {-status}"
        except subprocess.TimeoutExpired:
            how = "closed its pipe"
        self._fail(f"{how} and did not {task}")

    def _fail(self, cause: str) -> NoReturn:
        self.stop()
        raise InputError(f"the program {cause}", self._name)


def _is_ready(descriptor: int, event: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(max(seconds, 0) * 1000))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin and process.stdout
    try:
        process.stdin.close()
        for ending in (None, signal.SIGTERM):
            if ending:
                _signal_group(process, ending)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
    finally:
        _signal_group(process, signal.SIGKILL)
        process.wait()
        process.stdout.close()


def _signal_group(process: "subprocess.Popen[bytes]", ending: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, ending)
