"""A copy of ARO, loaded as a stranger's one-file plugin, against the built-in."""

import tempfile
from pathlib import Path

import ruleweave_plugins.agents.aro.agent
from ruleweave import solve
from ruleweave.registry import installed

HOOK = """
from ruleweave import Offer, hookimpl

@hookimpl
def ruleweave_agents():
    return [Offer("outsider", "A copy of ARO", "outsider:Aro")]
"""


def seconds(agent: str) -> float:
    return min(sum(r.seconds for r in solve("random:50x3:count=50", agent)) for _ in range(5))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "outsider.py")
        path.write_text(Path(ruleweave_plugins.agents.aro.agent.__file__).read_text() + HOOK)
        installed().add_file(path)
        print(f"The outside copy takes {seconds('outsider') / seconds('aro'):.2f}x the CPU time.")
