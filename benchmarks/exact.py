"""Learning exact machines, beside AALpy: steps to a goal, to every output and to the machine.

    python benchmarks/exact.py steps [--aalpy] [NAME ...]
    python benchmarks/exact.py against | rules | speed [NAME ...]

The models are those of models.csv in this folder; a NAME picks those whose file has it. Without
--aalpy, the peer's steps are the medians recorded there. A reset counts as a step.
"""

import csv
import logging
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ruleweave
from common import data_folder, print_table
from ruleweave_plugins.tasks.learn.differences import read_machine

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mealy_samples import as_machine, changed, protocol, random_mealy, same_behaviour

BUDGET = 300_000
SEEDS = range(5)
MEASURES = ("goal", "all_outputs", "exact")


def models(names):
    with Path(__file__).with_name("models.csv").open() as file:
        for row in csv.DictReader(file):
            if not names or any(name in row["file"] for name in names):
                path = data_folder() / "dot" / row["file"]
                yield row, path, read_machine(path)


def steps_to_learn(machine, seed, **given):
    """The steps to every output, and to the last change of a machine that ends up exact."""
    for budget in (BUDGET // 30, BUDGET // 5, BUDGET):  # a longer run repeats a shorter one
        learned = ruleweave.learn(as_machine(machine), max_steps=budget, seed=seed, **given)
        if is_exact := same_behaviour(learned.machine, machine):
            break
    has_all = len(learned.outputs) == len(np.unique(machine.output))
    last_output = max(each.step for each in learned.outputs) if has_all else BUDGET
    return last_output, budget - learned.unrefuted if is_exact else BUDGET


def steps_to_goal(path, goal, seed):
    model = {"name": "dot", "path": path, "goal_output": goal}
    [result] = ruleweave.solve(model, goals=1, max_steps=BUDGET, seed=seed)
    return len(result.history)


class Finished(Exception):
    pass


def run_aalpy(machine, goal, learner, oracle, seed, stops_when_exact=True):
    """AALpy's steps to the goal, to every output and to the exact machine."""
    from aalpy import SUL, MealyMachine, bisimilar
    from aalpy.learning_algs import run_KV, run_Lsharp
    from aalpy.oracles import RandomWMethodEqOracle, RandomWpMethodEqOracle

    table = {
        state: {
            name: (machine.outputs[output], target)
            for name, output, target in zip(machine.inputs, *rows, strict=True)
        }
        for state, rows in enumerate(zip(machine.output, machine.target.tolist(), strict=True))
    }
    truth, first = MealyMachine.from_state_setup(table), {}

    class Counted(SUL):
        steps = state = 0
        exact_at = BUDGET

        def pre(self):
            self.steps, self.state = self.steps + 1, 0

        def post(self):
            pass

        def step(self, letter):
            if self.steps >= BUDGET:
                raise Finished
            output, self.state = table[self.state][letter]
            self.steps += 1
            first.setdefault(output, self.steps)
            return output

    random.seed(seed)
    system, inputs = Counted(), list(machine.inputs)
    if oracle == "Wp":
        tester = RandomWpMethodEqOracle(inputs, system, expected_length=5)
    else:
        tester = RandomWMethodEqOracle(inputs, system, walks_per_state=25, walk_len=12)
    search = tester.find_cex

    def search_until_found(hypothesis):
        if stops_when_exact and bisimilar(hypothesis, truth):
            system.exact_at = system.steps
            raise Finished
        while (found := search(hypothesis)) is None:
            getattr(tester, "freq_dict", {}).clear()
        return found

    tester.find_cex = search_until_found
    try:
        if learner == "KV":
            run_KV(inputs, system, tester, "mealy", print_level=0)
        else:
            run_Lsharp(inputs, system, tester, "mealy", "ADS", "ADS", print_level=0)
    except Finished:
        pass
    has_all = len(first) == len(np.unique(machine.output))
    return first.get(goal, BUDGET), max(first.values()) if has_all else BUDGET, system.exact_at


def best_of_aalpy(machine, goal):
    set_ups = [(learner, oracle) for learner in ("KV", "L#") for oracle in ("Wp", "W")]
    runs = [[run_aalpy(machine, goal, *each, seed) for seed in SEEDS] for each in set_ups]
    return np.median(runs, axis=1).min(axis=0)


def geometric_mean(values):
    return f"{np.exp(np.mean(np.log(values))):.2f}" if len(values) else ""


def shown(steps):
    return f"{steps:,.0f}" if steps < BUDGET else "-"


def steps(names, runs_aalpy):
    rows, ratios = [], {"yes": ([], [], []), "no": ([], [], [])}
    for row, path, machine in models(names):
        runs = [(steps_to_goal(path, row["goal"], s), *steps_to_learn(machine, s)) for s in SEEDS]
        recorded = [float(row[f"aalpy_{measure}"] or BUDGET) for measure in MEASURES]
        peer = best_of_aalpy(machine, row["goal"]) if runs_aalpy else recorded
        pairs = list(zip(np.median(runs, axis=0), peer, strict=True))
        cells = [f"{shown(ours)} / {shown(theirs)}" for ours, theirs in pairs]
        rows.append([path.stem, row["tuned_on"], f"{len(machine)} x {len(machine.inputs)}", *cells])
        for found, (ours, theirs) in zip(ratios[row["tuned_on"]], pairs, strict=True):
            if theirs < BUDGET:
                found.append(ours / theirs)
    ratios["all"] = [one + two for one, two in zip(*ratios.values(), strict=True)]
    rows += [["Ratio", half, "", *map(geometric_mean, each)] for half, each in ratios.items()]
    print_table(["Model", "Tuned on", "Size", "Goal", "Every output", "Exact"], rows)


def against(names):
    """Steps to the exact machine after three changes, with the old machine and without."""
    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _, path, machine in models(names):
            (old := Path(folder, path.name)).write_text(machine.to_dot())
            copies = [(changed(machine, 3, seed), seed) for seed in SEEDS]
            helped = np.median([steps_to_learn(*each, against=old)[1] for each in copies])
            afresh = np.median([steps_to_learn(*each)[1] for each in copies])
            ratios.append(helped / afresh)
            rows.append([path.stem, shown(helped), shown(afresh), f"{ratios[-1]:.2f}"])
    print_table(
        ["Model", "Against", "Afresh", "Ratio"], [*rows, ["All", "", "", geometric_mean(ratios)]]
    )


def true_errors(machine):
    """The outputs after which every input gives one output for ever, and that output."""
    after = {
        name: {
            machine.outputs[each]
            for each in machine.output[machine.target[machine.output == n]].flat
        }
        for n, name in enumerate(machine.outputs)
    }
    sinks = [name for name, outputs in after.items() if outputs == {name}]
    return {name: sink for name in after for sink in sinks if after[name] == {sink}}


def rules(names):
    """Steps to the exact machine with true errors, a false one, and an earlier run's traces."""
    rows, ratios = [], []
    for _, path, machine in models(names):
        errors = true_errors(machine)
        others = (
            name for name in np.take(machine.outputs, machine.output[0]) if name not in errors
        )
        true = "".join(f'"{name}" * -> "{sink}"\n' for name, sink in errors.items())
        false = '"{0}" * -> "{0}" @ weight 8'.format(next(others))
        traces = str(ruleweave.learn(as_machine(machine), max_steps=BUDGET // 10, seed=99).rules)
        found = [
            np.median([steps_to_learn(machine, seed, rules=given or None) for seed in SEEDS], 0)
            for given in (None, true, false, traces)
        ]
        ratios.append([*(each[1] / found[0][1] for each in found[1:]), found[3][0] / found[0][0]])
        rows.append([path.stem, len(errors), *(f"{each:.2f}" for each in ratios[-1])])
    rows.append(["All", "", *map(geometric_mean, np.transpose(ratios))])
    print_table(["Model", "Errors", "True", "False", "Traces", "Traces: every output"], rows)


def speed(names):
    ruleweave.learn("knowledge:upload.dot")  # compiles
    rows = []
    for kind in () if names else (random_mealy, protocol):
        machine, started = kind(650, 75, 0), time.process_time()
        learned = ruleweave.learn(as_machine(machine), max_steps=BUDGET)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        size = f"{kind.__name__}, {len(learned.machine)} of {len(machine)} states, {peak} MB"
        rows.append([size, f"{time.process_time() - started:.1f}", ""])
    for _, path, machine in models(names):
        started = time.process_time()
        ruleweave.learn(path, max_steps=BUDGET)
        between = time.process_time()
        run_aalpy(machine, None, "L#", "Wp", 0, stops_when_exact=False)
        rows.append([path.stem, f"{between - started:.1f}", f"{time.process_time() - between:.1f}"])
    print_table(["300,000 steps", "CPU s", "AALpy's L#"], rows)


if __name__ == "__main__":
    logging.getLogger("ruleweave").setLevel(logging.WARNING)
    table, *words = sys.argv[1:] or ["steps"]
    picked = [word for word in words if word != "--aalpy"]
    if table == "steps":
        steps(picked, "--aalpy" in words)
    else:
        {"against": against, "rules": rules, "speed": speed}[table](picked)
