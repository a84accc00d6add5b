"""Seeded damage to stored files, for the fuzz tests of loaders."""

import json
import random

import numpy as np

ODD_VALUES = [None, -1, 2**40, 1.5, "x", [], [[1]], {}, True]


def damaged_archives(source, path, count=120):
    """Write `path` again and again, each time with its bytes, an array or the header damaged."""
    rng, whole = random.Random(0), source.read_bytes()
    for attempt in range(count):
        if attempt % 4 == 0:
            at = rng.randrange(len(whole))
            path.write_bytes(whole[:at] + rng.choice([b"", b"\xff" + whole[at + 1 :]]))
        else:
            with np.load(source) as stored:
                arrays = dict(stored)
            name = "header" if attempt % 4 == 1 else rng.choice(sorted(arrays))
            arrays[name] = (_header if name == "header" else _array)(arrays[name], rng)
            with path.open("wb") as file:
                np.savez(file, **arrays)
        yield path


def _header(array, rng):
    header = json.loads(array.tobytes())
    header[rng.choice(sorted(header))] = rng.choice(ODD_VALUES)
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


def _array(array, rng):
    changed = array.astype(np.int64 if array.dtype.kind in "iub" else float).ravel()
    if changed.size:
        changed[rng.randrange(changed.size)] = rng.choice([-(10**6), -1, 0, 10**6])
    return rng.choice([changed.reshape(array.shape), changed[1:], changed[None], changed * np.nan])
