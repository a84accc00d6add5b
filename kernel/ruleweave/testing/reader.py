"""The contract check of file readers."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from ruleweave.errors import InputError
from ruleweave.readers import Columns, Contents, ReaderPlugin
from ruleweave.testing.samples import require, trying


def check(plugin: ReaderPlugin) -> None:
    """Read the plugin's `sample`, if it has one, and then files that it may refuse."""
    sample: bytes = getattr(plugin, "sample", b"")
    damaged = {
        "an empty file": b"",
        "a cut file": sample[: len(sample) // 2],
        "a file of another kind": bytes(range(256)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample")
        with trying("read() of a missing file, in place of InputError,"), suppress(InputError):
            plugin.read(path, ())
            require(False, "read() must raise InputError for a missing file")
        if sample:
            path.write_bytes(sample)
            with trying("read() of the sample"):
                _check_contents(plugin.read(path, ()))
        for name, data in damaged.items():
            path.write_bytes(data)
            with (
                trying(f"read() of {name}, in place of InputError,"),
                suppress(InputError),
            ):
                _check_contents(plugin.read(path, ()))


def _check_contents(contents: Contents) -> None:
    if isinstance(contents, str):
        return
    if isinstance(contents, Columns):
        names = list(contents.cells)
        lengths = {len(column) for column in contents.cells.values()}
        require(len(lengths) <= 1, "the columns must all have the same length")
    else:
        names = list(contents)
        are_arrays = all(isinstance(contents[name], np.ndarray) for name in names)
        require(are_arrays, "read() must return Columns, a mapping of NumPy arrays, or a text")
    require(all(isinstance(name, str) for name in names), "names must be strings")
