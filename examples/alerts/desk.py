"""Writes an on-call desk as a DOT model, and a log of earlier alerts: python desk.py

Each trip shows one alert, and the right remedy is the goal. Hardly any alert is seen twice.
The patterns come from the log alone, which names no remedy:

    ruleweave patterns alerts.txt --max-expressions 120 -o alerts.patterns
"""

import random
from pathlib import Path

REMEDIES = {
    "disk is full": "clean",
    "out of memory": "restart",
    "certificate expired": "renew",
    "too many connections": "scale",
}
ALERTS = 1000


def alert(rng):
    fault = rng.choice(list(REMEDIES))
    clock = f"{rng.randrange(24):02}:{rng.randrange(60):02}"
    return f"{clock} node-{rng.randrange(100)} {fault}", REMEDIES[fault]


def desk(rng):
    lines = ['fixed [label="fixed"]', 'worse [label="worse"]']
    for number in range(ALERTS):
        text, right = alert(rng)
        wrong = "\\n".join(remedy for remedy in REMEDIES.values() if remedy != right)
        lines.append(
            f'__start -> {number}; {number} [label="{text}"]; '
            f'{number} -> fixed [label={right}]; {number} -> worse [label="{wrong}"]'
        )
    return "digraph desk {\n" + "\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    rng = random.Random(0)
    Path("alerts.txt").write_text("".join(alert(rng)[0] + "\n" for _ in range(500)))
    Path("desk.dot").write_text(desk(rng))
