"""Every command and Python entry point, on a made-up input of usual size and on ten times that.

Arguments select the rows whose names contain them.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import ruleweave
from common import print_table
from ruleweave.compiled import cpu_seconds
from ruleweave.defaults import DEFAULT_AGENT
from ruleweave.sklearn import Reexpression, RuleClassifier

SIZES = """\
Usual sizes: 1,000 goals, 1,000 rules, models of 100 states, 10,000 rows of 20 columns, an image of
100,000 pixels, a text of 50 kB, 500 small images, 10,000 calls of `act`."""

COMMANDS = [
    "--help",
    "plugins",
    "plugins check aro",
    "solve random:40x4 --goals {goals}",
    "solve random:40x4 --agent aro --goals {goals} --save-rules out.rules --save-agent out.agent",
    "solve random:40x4 --resume out.agent",
    "solve random:40x4 --agent aro --rules agent.rules",
    "solve model.dot --goal-state s7 --agent aro",
    "solve model.pomdp --goal-state 7 --agent aro",
    "solve gym:FrozenLake-v1 --agent aro --max-steps {calls}",
    "rules check agent.rules --env random:40x4",
    "rules format agent.rules",
    "run experiment.toml",
    "fit table.csv --target y -o table.model",
    "fit table.csv --target y -o article.model --encoder reexpression --predictor naive-bayes",
    "evaluate table.csv --target y",
    "evaluate table.csv --target y --report report.html",
    "predict table.model table.csv",
    "predict article.model table.csv",
    "show table.model",
    "explain table.model table.csv",
    "patterns image.png -o image.model",
    "patterns image.png --model image.model --json",
    "patterns text.txt",
    "patterns table.csv",
    "compress text.txt text.rwz --force",
    "decompress text.rwz back.txt --force",
    "compress image.png image.rwz --force",
    "decompress image.rwz back.png --force",
]


def write_table(rows: int, rng: np.random.Generator) -> None:
    numbers, levels = rng.lognormal(size=(rows, 12)).round(2), rng.integers(6, size=(rows, 8))
    numbers[:, 1] += numbers[:, 0]
    score = np.log(numbers[:, 0] + 0.1) + 2 * ((numbers[:, 2] > 1) & (levels[:, 0] == 2)) - 0.5
    table = pd.DataFrame(numbers).add_prefix("n").mask(rng.random((rows, 12)) < 0.02)
    table = table.join(pd.DataFrame(np.array(list("uvwxyz"))[levels]).add_prefix("c"))
    table["y"] = np.where(rng.logistic(size=rows) < score, "yes", "no")
    table.to_csv("table.csv", index=False)


def write_grids(scale: int, rng: np.random.Generator) -> None:
    sprites, image = rng.random((6, 8, 8)) < 0.5, np.zeros((250 * scale, 400), bool)
    for y, x in rng.integers(0, np.subtract(image.shape, 8), (200 * scale, 2)):
        image[y : y + 8, x : x + 8] = sprites[rng.integers(6)]
    Image.fromarray(image).save("image.png")
    words = ["".join(rng.choice(list("etaoinshrdlucmf"), n)) for n in rng.integers(2, 9, 3000)]
    ranks = np.exp(rng.random(9000 * scale) * np.log(len(words))).astype(int)
    Path("text.txt").write_text(" ".join(words[rank] for rank in ranks)[: 50_000 * scale])
    kinds = rng.integers(6, size=500 * scale)
    np.savez("small.npz", x=sprites[kinds] ^ (rng.random((len(kinds), 8, 8)) < 0.1), y=kinds)


def write_systems(scale: int, rng: np.random.Generator) -> None:
    targets = rng.integers(100 * scale, size=(100 * scale, 8))
    targets[:, 0] = np.roll(np.arange(100 * scale), -1)
    cells = [(state, action, target) for (state, action), target in np.ndenumerate(targets)]
    edges = "".join(f's{s} -> s{t} [label="i{a}/o{t % 9}"]\n' for s, a, t in cells)
    Path("model.dot").write_text(f"digraph {{\n__start0 -> s0\n{edges}}}\n")
    Path("model.pomdp").write_text(
        f"discount: 0.9\nvalues: reward\nstates: {len(targets)}\nactions: 8\nobservations: 9\n"
        + "".join(f"T: {a} : {s} : {t} 1\n" for s, a, t in cells)
        + "".join(f"O: * : {state} : {state % 9} 1\n" for state in range(len(targets)))
    )
    episodes = [seen + done for seen in "01" for done in "abcd"]
    causes = (np.unravel_index(n, (8,) * 5) for n in rng.permutation(8**5)[: 1000 * scale])
    lines = (", ".join(episodes[each] for each in cause) for cause in causes)
    Path("agent.rules").write_text("".join(f"{line} -> 1 : 50% @ weight 2\n" for line in lines))
    grid = {"environments": [f"random:40x4:count={10 * scale}"], "agents": ["aro", "nsm"]}
    keys = {"task": "experiment", "workers": 1, **grid}
    Path("experiment.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items()))


def drive(name: str, calls: int) -> None:
    agent, state = ruleweave.make_agent(name, actions=range(3)), 1
    for _ in range(calls):
        state = (state * 3 + agent.act({"odd": state % 2})) % 31
        if state == 0:
            agent.goal()
            state = 1


def entry_points(scale: int) -> dict[str, Callable[[], object]]:
    table, text = pd.read_csv("table.csv"), Path("text.txt").read_bytes()
    labels, small = table.pop("y"), dict(np.load("small.npz"))
    classifier, packed = RuleClassifier().fit(table, labels), ruleweave.compress(text)
    return {
        "make_agent().act": lambda: drive(DEFAULT_AGENT, 10_000 * scale),
        'make_agent("aro").act': lambda: drive("aro", 10_000 * scale),
        'solve(..., "aro")': lambda: ruleweave.solve("random:40x4", "aro", goals=1000 * scale),
        "parse_rules": lambda: ruleweave.parse_rules(Path("agent.rules")),
        "read_examples": lambda: ruleweave.read_examples("table.csv", "y"),
        "RuleClassifier.fit": lambda: RuleClassifier().fit(table, labels),
        "RuleClassifier.predict_proba": lambda: classifier.predict_proba(table),
        "Reexpression.fit_transform": lambda: Reexpression().fit_transform(table),
        "find_patterns": lambda: ruleweave.find_patterns(Path("image.png")),
        "fit_grids": lambda: ruleweave.fit_grids(small["x"], small["y"]),
        "compress": lambda: ruleweave.compress(text),
        "decompress": lambda: ruleweave.decompress(packed),
    }


def time_command(words: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-m", "ruleweave", *words], capture_output=True)
    if done.stderr.startswith(b"Error"):
        sys.exit(f"{' '.join(words)}: {done.stderr.decode()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return time_command(words) if b"Compiling" in done.stderr else seconds


def time_call(call: Callable[[], object]) -> float:
    started = cpu_seconds()
    call()
    return cpu_seconds() - started


def measure(scale: int, wanted: Callable[[str], bool]) -> dict[str, float]:
    rng = np.random.default_rng(scale)
    write_table(10_000 * scale, rng), write_grids(scale, rng), write_systems(scale, rng)
    sizes = {"goals": 1000 * scale, "calls": 10_000 * scale}
    seconds = {
        f"`ruleweave {line.format(goals='N', calls='N')}`": time_command(
            line.format(**sizes).split()
        )
        for line in filter(wanted, COMMANDS)
    }
    for name, call in entry_points(scale).items():
        if wanted(name):
            if scale == 1:
                call()  # imports
            seconds[f"`{name}`"] = time_call(call)
    return seconds


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    columns = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            columns.append(
                measure(scale, lambda name: any(w in name for w in sys.argv[1:] or [""]))
            )
    print(SIZES, end="\n\n")
    usual, large = columns
    rows = [[n, f"{s:.2g}", f"{large[n]:.2g}", f"{large[n] / s:.1f}"] for n, s in usual.items()]
    print_table(["Entry", "Usual, CPU s", "Ten times, CPU s", "Ratio"], rows)
