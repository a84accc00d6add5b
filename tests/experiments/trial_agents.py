"""A one-file plugin whose agent notes each run, and misbehaves on request."""

import os
import time

import attrs

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_agents():
    return [Offer("trial", "Walks at random", f"{__name__}:Trial")]


@hookimpl
def ruleweave_observations():
    return [Offer("faulty", "Never gives a reading", f"{__name__}:Faulty")]


@attrs.frozen
class Faulty:
    fault: str = "raise"

    def attach(self, *arguments):
        Trial(self.fault).build(None, None)


@attrs.frozen
class Trial:
    fault: str = ""
    log: str = ""
    pause: float = 0.0

    def build(self, interface, rng):
        if self.log:
            with open(self.log, "a") as log:  # noqa: PTH123
                log.write(f"{rng.random()}\n")
        time.sleep(self.pause)
        if self.fault == "raise":
            raise RuntimeError("=1+1 is broken")
        if self.fault == "die":
            os._exit(1)
        return Walker(len(interface.actions), rng)


@attrs.frozen
class Walker:
    actions: int
    rng: object

    def act(self, observation, reward):
        return int(self.rng.random() * self.actions)

    def end(self, ending, reward):
        pass
