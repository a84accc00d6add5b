"""Listening to numba's compiler: announcing it, timing it, and keeping Ctrl-C alive during it."""

import logging
import signal
import threading
import time
from typing import Any

from numba.core import event

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def _interrupts(ending: signal.Signals) -> bool:
    return signal.getsignal(ending) is signal.default_int_handler


class _Listener(event.Listener):  # type: ignore[misc]
    """Follows the main thread's hold of the compiler lock, which covers cache loads too.

    A KeyboardInterrupt raised inside one of LLVM's callbacks would be swallowed. So while the lock
    is held, Ctrl-C is only noted, and is raised before the next compiler pass.
    """

    seconds = 0.0
    _depth = 0
    _announced = False
    _deferred: tuple[signal.Signals, ...] = ()
    _interrupted = False

    def on_start(self, happening: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if happening.kind == "numba:run_pass":
            if not self._announced:
                self._announced = True
                logging.getLogger("ruleweave").info("Compiling; later runs start at once.")
            self._raise_interrupt()
            return
        self._depth += 1
        if self._depth == 1:
            self.seconds -= time.process_time()
            self._deferred = tuple(filter(_interrupts, _ENDINGS))
            for each in self._deferred:
                signal.signal(each, lambda *_: setattr(self, "_interrupted", True))

    def on_end(self, happening: Any) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or happening.kind == "numba:run_pass" or self._depth == 0:
            return
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.process_time()
            for each in self._deferred:
                signal.signal(each, signal.default_int_handler)
            self._raise_interrupt()

    def _raise_interrupt(self) -> None:
        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt


_listener = _Listener()
event.register("numba:run_pass", _listener)
event.register("numba:compiler_lock", _listener)


def cpu_seconds() -> float:
    """This process's CPU time, less what went into compiling or loading compiled code."""
    return time.process_time() - _listener.seconds
