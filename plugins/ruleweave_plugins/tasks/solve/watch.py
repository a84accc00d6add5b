"""Reloading a rule file into a running agent."""

import logging
from pathlib import Path

from ruleweave.agents.driver import Driver
from ruleweave.errors import InputError

_log = logging.getLogger("ruleweave")


class RuleWatcher:
    """Call `poll` between steps. A file with an error is reported, and the old rules stay."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded = self._version()

    def poll(self, agent: Driver) -> None:
        version = self._version()
        if version is None or version == self._loaded:
            return
        self._loaded = version
        try:
            agent.advise(self._path)
        except InputError as error:
            _log.warning("%s. The old rules stay.", error)
        else:
            count = len(agent.expert)
            _log.info("Reloaded %s: %d rule%s.", self._path, count, "" if count == 1 else "s")

    def _version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:  # editors remove the file for a moment when they save
            return None
        return status.st_mtime_ns, status.st_size
