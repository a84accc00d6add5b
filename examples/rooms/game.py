"""A small dungeon game that writes its logs: python game.py [GAMES] [SEED] > games.txt

The player starts on the stairs down and looks for the exit, seeing 5 x 5 tiles. The exit is in a
lit room; a second room, behind a door, is dark.
"""

import random
import sys

WALL, LIT, DARK, STAIRS, EXIT = "# .><"
MOVES = {
    "go left.": (-1, 0),
    "go right.": (1, 0),
    "go up.": (0, -1),
    "go down.": (0, 1),
    "idle.": (0, 0),
}
SIGHT = 2
TURNS = 20
IDLENESS = 0.3  # how often standing still is among the choices
CARE = 0.7  # how often a player who sees the exit walks towards it


def dig(rng):
    """The floor as {(x, y): tile}, and the start."""
    width, height = rng.randint(4, 7), rng.randint(4, 7)
    floor = {(x, y): LIT for x in range(width) for y in range(height)}
    floor[rng.choice(list(floor))] = EXIT
    if rng.random() < 0.5:
        floor[width, rng.randrange(4)] = DARK
        dark = range(width + 1, width + 1 + rng.randint(3, 5))
        floor |= {(x, y): DARK for x in dark for y in range(4)}
    if rng.random() < 0.5:
        floor = {(-x, y): tile for (x, y), tile in floor.items()}
    if rng.random() < 0.5:
        floor = {(y, x): tile for (x, y), tile in floor.items()}
    start = rng.choice([cell for cell, tile in floor.items() if tile != EXIT])
    floor[start] = STAIRS
    return floor, start


def view(floor, x, y):
    near = range(-SIGHT, SIGHT + 1)
    return ["".join(floor.get((x + dx, y + dy), WALL) for dx in near) for dy in near]


def choose(floor, x, y, rng):
    """A move: towards the exit if it is in sight, else to any floor."""
    exit_x, exit_y = next(cell for cell, tile in floor.items() if tile == EXIT)
    steps = {move: (x + dx, y + dy) for move, (dx, dy) in MOVES.items()}
    moves = [move for move, cell in steps.items() if cell in floor]
    rng.shuffle(moves)
    if rng.random() > IDLENESS:
        moves.remove("idle.")
    if max(abs(exit_x - x), abs(exit_y - y)) <= SIGHT and rng.random() < CARE:
        moves.sort(key=lambda move: abs(exit_x - steps[move][0]) + abs(exit_y - steps[move][1]))
    return moves[0]


def play(rng):
    """The lines of one game's log."""
    floor, (x, y) = dig(rng)
    lines = ["reset"]
    for _ in range(TURNS):
        move = choose(floor, x, y, rng)
        lines += ["running.", *view(floor, x, y), move]
        x, y = x + MOVES[move][0], y + MOVES[move][1]
        if floor[x, y] == EXIT:
            return [*lines, "escaped.", *view(floor, x, y)]
    return [*lines, "time out.", *view(floor, x, y)]


def log(games=200, seed=0):
    rng = random.Random(seed)
    return "".join(line + "\n" for _ in range(games) for line in play(rng))


if __name__ == "__main__":
    sys.stdout.write(log(*map(int, sys.argv[1:])))
