import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

from ruleweave import InputError, Offer, hookimpl
from ruleweave.options import choose
from ruleweave.registry import Registry, installed

SOUND = """
import attrs
from ruleweave import Offer, hookimpl

@attrs.frozen
class First:
    def build(self, interface, rng): return self
    def act(self, observation, reward): return 0
    def end(self, ending, reward): pass

@hookimpl
def ruleweave_agents():
    return [Offer("first", "Always the first action", "sound:First")]

class Hooks:
    @hookimpl
    def ruleweave_agents(self):
        return [Offer("classy", "Offered by a class", "sound:First")]
"""


def offering(*names, hook="ruleweave_environments", target="builtins:dict"):
    def offers():
        return [Offer(name, "", target) for name in names]

    return SimpleNamespace(**{hook: hookimpl(offers)})


def ruleweave(folder, *words):
    return subprocess.run(
        [sys.executable, "-m", "ruleweave", *words],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(folder / "site")},
        capture_output=True,
        text=True,
    )


def test_every_built_in_loads():
    assert not installed().faults
    assert all(entry.load() for entry in installed().entries)


def test_a_clash_names_both_packages_and_stops_nothing_else():
    registry = Registry()
    registry.add("north", offering("maze", "cave"))
    registry.add("south", offering("maze"))
    assert registry.find("environment", "cave").package == "north"
    with pytest.raises(InputError, match="north and south both offer the environment 'maze'"):
        registry.find("environment", "maze")


def test_a_misspelt_hook_is_reported():
    registry = Registry()
    registry.add("north", offering("maze", hook="ruleweave_enviroments"))
    assert "north" in registry.faults[0]
    assert "did you mean 'ruleweave_environments'" in registry.faults[0]


@pytest.mark.parametrize(
    "hook", [lambda seed: [Offer("a", "", "b:c")], lambda seed=0: [Offer("a", "", "b:c")]]
)
def test_a_hook_that_expects_an_argument_fails_to_load(hook):
    registry = Registry()
    registry.add("north", SimpleNamespace(ruleweave_agents=hookimpl(hook)))
    assert not registry.entries and "seed" in registry.faults[0]


def test_a_broken_target_is_reported_by_name():
    registry = Registry()
    registry.add("north", offering("maze", target="no_such_module:Maze"))
    with pytest.raises(InputError, match="'maze' of north is broken: ModuleNotFoundError"):
        registry.find("environment", "maze").load()


def test_one_broken_plugin_stops_nothing_else(tmp_path):
    info = tmp_path / "site" / "extras-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extras\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[ruleweave]\na = broken\nb = sound\nc = sound:Hooks\n")
    (info.parent / "broken.py").write_text("import no_such_module")
    (info.parent / "sound.py").write_text(SOUND)
    listing = ruleweave(tmp_path, "plugins").stdout
    assert "broken (extras) is broken: ModuleNotFoundError" in listing
    assert all(name in listing for name in ("first", "classy", "aro"))
    assert ruleweave(tmp_path, "solve", "random:2x1", "--agent", "classy").returncode == 0
    (tmp_path / "c.toml").write_text('task = "solve"\nenvironment = "random"\nagent = "lost"')
    needy = ruleweave(tmp_path, "run", "c.toml")
    assert needy.returncode == 1 and "broken (extras) is broken" in needy.stderr


def test_a_one_file_plugin_is_loaded_only_from_the_command_line(tmp_path):
    (tmp_path / "sound.py").write_text(SOUND)
    (tmp_path / "c.toml").write_text('task = "solve"\nenvironment = "random:2x1"\nagent = "first"')
    assert (
        "first reached 1,000 goals"
        in ruleweave(tmp_path, "run", "c.toml", "--plugin", "sound.py").stdout
    )
    assert "unknown agent 'first'" in ruleweave(tmp_path, "run", "c.toml").stderr


def test_help_and_the_listing_import_nothing_heavy():
    code = "import sys; from ruleweave.cli import main; main(['plugins'], standalone_mode=False)"
    code += "; assert not {'numpy', 'numba', 'lark'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path.home().anchor)


@attrs.frozen
class Unfinished:
    pass


@attrs.frozen
class Misspelt:
    size: "Integer" = 1  # noqa: F821

    def open(self, rng):
        return []


@pytest.mark.parametrize(("cls", "why"), [(Unfinished, "no method `open`"), (Misspelt, "Integer")])
def test_a_faulty_class_is_reported_by_name(cls, why):
    registry = Registry()
    registry.add("mine", offering("maze", target=f"{__name__}:{cls.__name__}"))
    with pytest.raises(InputError, match=f"'maze' of mine is broken: .*{why}"):
        registry.find("environment", "maze").load()


def test_an_offer_that_is_not_text_stops_nothing_else():
    registry = Registry()
    registry.add("sound", offering("maze"))
    registry.add("odd", offering(None))
    assert [offer.name for offer in registry.offers("environment")] == ["maze"]
    assert "odd is broken" in registry.faults[0]


def test_a_one_file_plugin_may_have_a_hyphen_in_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (path := tmp_path / "my-still.py").write_text(SOUND.replace("sound:", "my-still:"))
    (registry := Registry()).add_file(path)
    assert registry.entries[0].load().__module__ == "my-still"


def test_a_file_goes_to_the_longest_suffix_and_a_tie_is_refused(monkeypatch):
    dot = installed().find("environment", "dot")
    rival = attrs.evolve(
        dot, offer=attrs.evolve(dot.offer, name="rival", suffixes=(".gv", ".x.dot"))
    )
    monkeypatch.setattr(installed(), "entries", [dot, rival])
    assert [choose("environment", file).name for file in ("a.dot", "a.X.dot")] == ["dot", "rival"]
    with pytest.raises(InputError, match="dot and rival both read it"):
        choose("environment", "a.gv")
    assert choose("environment", "rival:a.gv").name == "rival"
