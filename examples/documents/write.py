"""Writes short tales of bears and of pirates: python write.py tales.csv"""

import csv
import random
import sys

WORDS = {
    "bear": {
        "who": ["the bear", "a cub", "the old grizzly", "its mother"],
        "does": ["sniffs", "eats", "digs up", "dreams of"],
        "what": ["the honey", "wild berries", "a salmon", "some roots"],
        "where": ["in the forest", "by the river", "near the den", "under a pine"],
    },
    "pirate": {
        "who": ["the pirate", "a deckhand", "the old captain", "his parrot"],
        "does": ["steals", "buries", "digs up", "dreams of"],
        "what": ["the treasure", "gold coins", "a map", "some rum"],
        "where": ["on the island", "by the mast", "near the reef", "under a palm"],
    },
}
BORROWED = 0.3  # the share of phrases that come from the other kind of tale


def sentence(kind, rng):
    other = next(each for each in WORDS if each != kind)
    sources = (WORDS[other if rng.random() < BORROWED else kind] for _ in WORDS[kind])
    return " ".join(rng.choice(s[part]) for s, part in zip(sources, WORDS[kind], strict=True)) + "."


if __name__ == "__main__":
    rng = random.Random(0)
    with open(sys.argv[1], "w", newline="") as file:  # noqa: PTH123
        rows = [[kind, " ".join(sentence(kind, rng) for _ in range(3))] for kind in [*WORDS] * 100]
        csv.writer(file, lineterminator="\n").writerows([["kind", "tale"], *rows])
