"""Finding what the installed plugins offer. A faulty plugin is recorded and stops nothing else."""

import importlib
import inspect
import operator
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_type_hints

import attrs
import click
import pluggy

from ruleweave import hooks
from ruleweave.errors import InputError, unknown
from ruleweave.hooks import POINTS, Offer

_FAULTS = Exception, SystemExit  # a script may exit as it is imported


@attrs.frozen
class Entry:
    """An offer, with its extension point and the package that made it."""

    point: str
    offer: Offer
    package: str

    def load(self) -> Any:
        """Import the offer's class, or its command."""
        name = f"{self.point} {self.offer.name!r} of {self.package}"
        try:
            module, _, attribute = self.offer.target.partition(":")
            target = operator.attrgetter(attribute)(importlib.import_module(module))
            self._check(target)
        except InputError:
            raise
        except _FAULTS as error:
            raise InputError(_broken(name, error)) from error
        return target

    def _check(self, target: object) -> None:
        if self.point == "command":
            if not isinstance(target, click.Command):
                raise TypeError(f"{self.offer.target} is not a click command")
            return
        if not (isinstance(target, type) and attrs.has(target)):
            raise TypeError(f"{self.offer.target} is not an attrs class")
        if not hasattr(target, method := POINTS[self.point].method):
            raise TypeError(f"{self.offer.target} has no method `{method}`")
        get_type_hints(target)


@attrs.define
class Registry:
    """The offers of a set of plugins, and the faults met in loading them."""

    entries: list[Entry] = attrs.Factory(list)
    faults: list[str] = attrs.Factory(list)
    files: list[Path] = attrs.Factory(list)

    def add(self, package: str, plugin: Any) -> None:
        """Take the offers of a plugin: a module, an object, or a class to instantiate."""
        try:
            found = _offers(plugin() if inspect.isclass(plugin) else plugin)
        except _FAULTS as error:
            self.faults.append(_broken(package, error))
            return
        for point, offer in found:
            for rival in self._named(point, offer.name):
                self.faults.append(_clash(point, offer.name, rival.package, package))
            self.entries.append(Entry(point, offer, package))

    def add_file(self, path: Path) -> None:
        """Run a one-file plugin and take its offers."""
        path = path.resolve()
        if path in self.files:
            return
        if path.suffixes != [".py"] or not path.is_file():
            raise InputError("expected a Python file, called NAME.py with no other dot", path)
        sys.path.append(str(path.parent))  # worker processes inherit it, and so find the module
        try:
            module = importlib.import_module(path.stem)
        except _FAULTS as error:
            raise InputError(_broken(str(path), error)) from error
        if Path(module.__file__ or "").resolve() != path:
            raise InputError(f"another module is called {path.stem}; rename the file", path)
        known = len(self.faults)
        self.add(path.name, module)
        if self.faults[known:]:
            raise InputError(self.faults[known])
        self.files.append(path)

    def offers(self, point: str) -> list[Offer]:
        """The offers at one extension point, by name."""
        found = (entry.offer for entry in self.entries if entry.point == point)
        return sorted(found, key=lambda offer: offer.name)

    def for_file(self, point: str, path: str | Path, advice: str) -> str | None:
        """The name of the offer with a file's longest suffix. A tie is refused with `advice`."""
        lengths = {
            (len(suffix), offer.name)
            for offer in self.offers(point)
            for suffix in offer.suffixes
            if str(path).lower().endswith(suffix.lower())
        }
        names = sorted(name for length, name in lengths if length == max(lengths)[0])
        if len(names) > 1:
            raise InputError(f"{' and '.join(names)} both read it; {advice}", path)
        return names[0] if names else None

    def find(self, point: str, name: str) -> Entry:
        """The one offer of that name."""
        match self._named(point, name):
            case [entry]:
                return entry
            case [first, second, *_]:
                raise InputError(_clash(point, name, first.package, second.package))
        cause = unknown(point, name, (offer.name for offer in self.offers(point)))
        if suffixes := [suffix for offer in self.offers(point) for suffix in offer.suffixes]:
            cause += f", or give a file that ends in {', '.join(suffixes)}"
        raise InputError("; ".join([cause, *self.faults]))

    def _named(self, point: str, name: str) -> list[Entry]:
        return [e for e in self.entries if e.point == point and e.offer.name == name]


def _broken(name: str, error: BaseException) -> str:
    return f"{name} is broken: {type(error).__name__}: {error}"


def _clash(point: str, name: str, first: str, second: str) -> str:
    return f"{first} and {second} both offer the {point} {name!r}; rename or uninstall one"


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("ruleweave")
    manager.add_hookspecs(hooks)
    return manager


def _offers(plugin: object) -> list[tuple[str, Offer]]:
    """Each plugin is asked alone, so that an offer or a fault can be put down to it."""
    manager = _manager()
    try:
        manager.register(plugin)
        return _ask(manager, plugin)
    finally:
        if manager.is_registered(plugin):
            manager.unregister(plugin)


def _ask(manager: pluggy.PluginManager, plugin: object) -> list[tuple[str, Offer]]:
    for caller in manager.get_hookcallers(plugin) or ():
        if not caller.has_spec():
            raise InputError(unknown("hook", caller.name, (p.hook for p in POINTS.values())))
        # pluggy would leave a parameter that has a default unfilled, and say nothing.
        if extra := [name for each in caller.get_hookimpls() for name in each.kwargnames]:
            raise InputError(f"{caller.name} takes no arguments, but declares {extra[0]}")
    found = [
        (name, offer)
        for name, point in POINTS.items()
        for offers in getattr(manager.hook, point.hook)()
        for offer in offers
    ]
    if not found:
        raise InputError("it offers nothing; is each hook marked with @ruleweave.hookimpl?")
    if not all(isinstance(offer, Offer) for _, offer in found):
        raise InputError("a hook returned something other than a list of ruleweave.Offer")
    return found


@cache
def installed() -> Registry:
    """The registry of every plugin that has a `ruleweave` entry point."""
    registry = Registry()
    packages: dict[object, str] = {}
    for point in sorted(entry_points(group="ruleweave"), key=lambda point: point.name):
        if point.dist not in packages:
            packages[point.dist] = point.dist.name if point.dist else ""
        package = f"{point.module} ({packages[point.dist]})"
        try:
            registry.add(package, point.load())
        except _FAULTS as error:
            registry.faults.append(_broken(package, error))
    return registry
