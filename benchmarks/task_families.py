"""Generated tasks for agents. Each has `expert`, a scripted player that shows what is reachable."""

import numpy as np

from ruleweave.agents.contracts import Outcome, System
from ruleweave.agents.history import trips
from ruleweave.agents.observations import CUT, FAILURE, GOAL

MOVES = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}


class Task(System):
    """A subclass has `begin`, `move`, `look` and `expert`. A trip is cut after `limit` steps."""

    limit = 200

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.name = type(self).__name__

    def start(self):
        self.time = 0
        self.begin()
        return self.look()

    def step(self, action):
        self.time += 1
        reward, ending = self.move(action)
        ending = ending or (CUT if self.time >= self.limit else None)
        return Outcome(None if ending else self.look(), reward, ending)


class Maze(Task):
    """A grid with pits, from a random cell to the far corner. Moves go astray at the rate `slip`.

    With `key`, the corner only opens after a visit to another corner, which no sensor shows.
    """

    actions = tuple(MOVES)

    def __init__(self, seed, size=8, slip=0.0, pits=0.1, cost=0.0, prize=1.0, key=False):
        super().__init__(seed)
        self.size, self.slip, self.cost, self.prize = size, slip, cost, prize
        self.limit = 25 * size
        self.goal, self.key = (size - 1, size - 1), (size - 1, 0) if key else None
        inner = [(x, y) for x in range(1, size - 1) for y in range(1, size - 1)]
        self.pits = {cell for cell in inner if self.rng.random() < pits}
        self.values = {target: self.plan(target) for target in (self.goal, self.key) if target}

    def after(self, cell, move):
        x, y = cell[0] + MOVES[move][0], cell[1] + MOVES[move][1]
        return (x, y) if 0 <= x < self.size and 0 <= y < self.size else cell

    def plan(self, target):
        values = np.zeros((self.size, self.size))
        for _ in range(10 * self.size):
            edged = np.pad(values, 1, mode="edge")
            near = np.array([edged[:-2, 1:-1], edged[2:, 1:-1], edged[1:-1, :-2], edged[1:-1, 2:]])
            values = 0.99 * ((1 - self.slip) * near.max(0) + self.slip * near.mean(0))
            values[target] = 1
            for pit in self.pits:
                values[pit] = 0
        return values

    def begin(self):
        self.cell, self.has_key = (0, int(self.rng.integers(self.size))), self.key is None

    def look(self):
        return {"x": self.cell[0], "y": self.cell[1]}

    def move(self, action):
        if self.rng.random() < self.slip:
            action = self.actions[self.rng.integers(4)]
        self.cell = self.after(self.cell, action)
        self.has_key |= self.cell == self.key
        if self.cell in self.pits:
            return -self.cost * 10 * self.size, FAILURE
        return (self.prize, GOAL) if self.cell == self.goal and self.has_key else (-self.cost, None)

    def expert(self):
        values = self.values[self.goal if self.has_key else self.key]
        return max(MOVES, key=lambda move: values[self.after(self.cell, move)])


class Corridor(Task):
    """A cue is shown at cell `cue_at`. At the far end, the arm that it named pays `prize`.

    All other cells look alike unless `numbered`. The wrong arm pays `consolation`.
    """

    def __init__(
        self, seed, length=10, arms=2, cue_at=0, slip=0.0, numbered=False, prize=1, consolation=0
    ):
        super().__init__(seed)
        self.length, self.cue_at, self.slip, self.numbered = length, cue_at, slip, numbered
        self.arms, self.prize, self.consolation = arms, prize, consolation
        self.actions = ("on", "back", *(f"arm{arm}" for arm in range(arms)))
        self.limit = 10 * length

    def begin(self):
        self.cell, self.cue = 0, int(self.rng.integers(self.arms))

    def look(self):
        if self.cell == self.cue_at:
            return f"cue{self.cue}"
        return "fork" if self.cell == self.length else f"hall{self.cell * self.numbered or ''}"

    def move(self, action):
        if action.startswith("arm") and self.cell == self.length:
            return (self.prize, GOAL) if action == self.expert() else (self.consolation, FAILURE)
        if self.rng.random() >= self.slip:
            self.cell += (action == "on") - (action == "back")
            self.cell = min(max(self.cell, 0), self.length)
        return 0.0, None

    def expert(self):
        return f"arm{self.cue}" if self.cell == self.length else "on"


class TMaze(Task):
    """Bakker's T-maze. Only the first observation says which arm pays 4. A mistake costs 0.1."""

    actions = tuple(MOVES)

    def __init__(self, seed, length):
        super().__init__(seed)
        self.length, self.limit = length, 10 * length + 50

    def begin(self):
        self.cell, self.arm = 0, ("north", "south")[self.rng.integers(2)]

    def look(self):
        return self.arm if self.time == 0 else "junction" if self.cell == self.length else "hall"

    def move(self, action):
        if self.cell == self.length and action in ("north", "south"):
            return (4.0, GOAL) if action == self.arm else (-0.1, FAILURE)
        before = self.cell
        self.cell = min(max(before + MOVES[action][0], 0), self.length)
        return -0.1 * (self.cell == before), None

    def expert(self):
        return self.arm if self.cell == self.length else "east"


class Signpost(Corridor):
    """A corridor whose cue lies `detour` cells behind the start."""

    def __init__(self, seed, detour=3, length=7):
        super().__init__(seed, length, numbered=True, consolation=-1)
        self.detour = detour

    def begin(self):
        super().begin()
        self.cell, self.has_read = self.detour, False

    def expert(self):
        self.has_read |= self.cell == 0
        return super().expert() if self.has_read or self.cell == self.length else "back"


class Echo(Task):
    """Name the symbol that was shown `lag` steps ago."""

    limit = 40

    def __init__(self, seed, lag=2, symbols=3):
        super().__init__(seed)
        self.lag, self.actions, self.has_goal = lag, tuple(map(str, range(symbols))), False

    def begin(self):
        self.shown = [self.actions[i] for i in self.rng.integers(len(self.actions), size=99)]

    def look(self):
        return self.shown[self.time]

    def move(self, action):
        asked = self.time - 1 - self.lag
        return (0.0 if asked < 0 else 1.0 if action == self.shown[asked] else -1.0), None

    def expert(self):
        return self.shown[self.time - self.lag]


class Orders(Task):
    """Now and then an order is given, and each question is to be answered with the last one."""

    actions, has_goal = ("red", "blue", "wait"), False

    def begin(self):
        self.order = self.shown = self.actions[self.rng.integers(2)]

    def look(self):
        return self.shown

    def move(self, action):
        reward = (action == self.order) - 0.5 if self.shown == "question" else 0.0
        self.shown = str(
            self.rng.choice(["red", "blue", "question", "quiet"], p=[0.05, 0.05, 0.2, 0.7])
        )
        self.order = self.shown if self.shown in self.actions else self.order
        return reward, None

    def expert(self):
        return self.order


class Temptation(Task):
    """Quitting pays `now`. Walking to the end, at `cost` a step and against a current, pays 100."""

    actions = ("quit", "on", "back")

    def __init__(self, seed, length=15, now=1.0, cost=1.0, current=0.0):
        super().__init__(seed)
        self.length, self.now, self.cost, self.current = length, now, cost, current

    def begin(self):
        self.cell = 0

    def look(self):
        return self.cell

    def move(self, action):
        if action == "quit":
            return self.now, FAILURE
        is_onward = action == "on" and self.rng.random() >= self.current
        self.cell = self.cell + 1 if is_onward else max(self.cell - 1, 0)
        return (100.0, GOAL) if self.cell == self.length else (-self.cost, None)

    def expert(self):
        return "on"


class Bandit(Task):
    """Each arm pays a normal reward, whose mean depends on what is shown."""

    has_goal, limit = False, 20

    def __init__(self, seed, contexts=10, arms=5):
        super().__init__(seed)
        self.means, self.actions = self.rng.random((contexts, arms)), tuple(map(str, range(arms)))

    def begin(self):
        self.context = int(self.rng.integers(len(self.means)))

    def look(self):
        return self.context

    def move(self, action):
        reward = self.rng.normal(self.means[self.context, int(action)], 0.5)
        self.begin()
        return reward, None

    def expert(self):
        return str(self.means[self.context].argmax())


class Distracted(System):
    """A task with more sensors that say nothing: coins, dials that drift, and a clock."""

    def __init__(self, task, coins=0, dials=0, clock=False):
        self.task, self.coins, self.clock = task, coins, clock
        self.actions, self.has_goal, self.name = task.actions, task.has_goal, task.name
        self.dials, self.expert = np.zeros(dials, int), task.expert

    def shown(self, observation):
        rng = self.task.rng
        self.dials = (self.dials + (rng.random(len(self.dials)) < 0.1)) % 5
        extra = {"coin": rng.integers(2, size=self.coins), "dial": self.dials}
        return {"seen": observation, "time": self.task.time if self.clock else None, **extra}

    def start(self):
        return self.shown(self.task.start())

    def step(self, action):
        outcome = self.task.step(action)
        return (
            outcome if outcome.ending else Outcome(self.shown(outcome.observation), outcome.reward)
        )


FAMILIES = {
    "maze": lambda seed: Maze(seed, 12),
    "maze-large": lambda seed: Maze(seed, 40, pits=0.02, cost=0.01),
    "maze-slips": lambda seed: Maze(seed, 8, slip=0.4),
    "maze-ice": lambda seed: Maze(seed, 9, slip=0.6, pits=0.15),
    "maze-slips-costs": lambda seed: Maze(seed, 12, slip=0.2, cost=1, prize=0),
    "maze-no-reward": lambda seed: Maze(seed, 10, slip=0.1, prize=0),
    "maze-key": lambda seed: Maze(seed, 6, cost=0.01, key=True),
    "maze-key-slips": lambda seed: Maze(seed, 7, slip=0.2, key=True),
    "maze-coins": lambda seed: Distracted(Maze(seed, 8, slip=0.1, cost=0.01), coins=100),
    "maze-dials": lambda seed: Distracted(Maze(seed, 8, cost=0.01), dials=4, clock=True),
    "corridor": lambda seed: Corridor(seed, 30),
    "corridor-late-cue": lambda seed: Corridor(seed, 12, arms=3, cue_at=3, slip=0.2),
    "corridor-small-prize": lambda seed: Corridor(seed, 15, 4, 2, 0, True, 10, 1),
    "corridor-coins": lambda seed: Distracted(Corridor(seed, 8), coins=10, dials=1),
    "signpost": Signpost,
    "echo": lambda seed: Echo(seed, 5, 3),
    "echo-coins": lambda seed: Distracted(Echo(seed, 2, 5), coins=5),
    "orders": Orders,
    "temptation": lambda seed: Temptation(seed, 30),
    "temptation-current": lambda seed: Temptation(seed, 8, cost=0.1, current=0.3),
    "bandit": Bandit,
}


def expert_trips(task, count):
    """The expert's trips, as `agent.learn` takes them."""
    for _ in range(count):
        seen, actions, rewards, ending = [task.start()], [], [], None
        while ending is None:
            actions.append(task.expert())
            outcome = task.step(actions[-1])
            rewards.append(outcome.reward)
            ending = outcome.ending
            seen += [] if ending else [outcome.observation]
        word = {GOAL: "goal", FAILURE: "failure", CUT: "cut"}[ending]
        yield {"observations": seen, "actions": actions, "rewards": rewards, "ending": word}


def expert_return(task):
    """The expert's mean return."""
    return np.mean([sum(trip["rewards"]) for trip in expert_trips(task, 200)])


def late_trips(history):
    """The trips that began and ended in the last half of a run."""
    return [trip for trip in trips(history[len(history) // 2 :])[1:] if trip[-1]["outcome"] < 0]


def late_return(history):
    """Their mean return."""
    return np.mean([trip["reward"].sum() for trip in late_trips(history)])
