"""The contract of encoders, as a check that a plugin's tests can run."""

from typing import Any

import numpy as np

from ruleweave.grids.bits import Bits
from ruleweave.tables.conditions import format_cause, matches
from ruleweave.tables.contracts import Readable
from ruleweave.tables.table import Categories, Numbers, Table
from ruleweave.testing.samples import require, trying
from ruleweave.testing.tables import sample_rows, through_file


def check(plugin: Any) -> None:
    """Raise AssertionError, saying what to fix, unless `plugin` is a sound `EncoderPlugin`."""
    (table, labels), fresh = sample_rows(300), sample_rows(70, seed=1)[0]
    with trying("fit()"):
        encoder = plugin.fit(table, labels, None)
    require(hasattr(encoder, "transform"), "fit() must return an object that has transform()")
    bits = _bits(encoder, fresh)
    require(_same(table, sample_rows(300)[0]), "fit() must not change the table that it is given")
    require(
        _bits(encoder, table).variables == bits.variables,
        "transform() must give the same variables for any rows",
    )
    require(
        _bits(plugin.fit(table, labels, None), fresh) == bits,
        "two fits on the same rows differ; take a seed as an option, and keep no state",
    )
    for rows in (np.array([5]), np.arange(fresh.rows)[::-1]):
        require(
            _bits(encoder, fresh.take(rows)) == bits.take(rows),
            "a row's bits must not depend on the other rows given to transform()",
        )
    _check_unknown(encoder, fresh)
    if isinstance(encoder, Readable):
        _check_causes(encoder, fresh, bits)
    if hasattr(encoder, "state") or not isinstance(encoder, Readable):
        with trying("load(state())"):
            loaded = plugin.load(through_file(encoder))
        require(_bits(loaded, fresh) == bits, "load(state()) must give an encoder of the same bits")


def _bits(encoder: Any, table: Table) -> Bits:
    with trying("transform()"):
        bits: Bits = encoder.transform(table)
    require(isinstance(bits, Bits), "transform() must return Bits")
    require(bits.grid.shape == (table.rows,), "transform() must give one sample for each row")
    require(not (bits.ones & bits.zeros).any(), "no bit may be both 1 and 0 in one row")
    return bits


def _same(table: Table, other: Table) -> bool:
    def cells(of: Table) -> Any:
        return [each.values if isinstance(each, Numbers) else each.codes for each in of.columns]

    return np.array_equal(cells(table), cells(other), equal_nan=True)


def _check_unknown(encoder: Any, table: Table) -> None:
    """Training had no blank colour, so a blank and a new colour both count for nothing."""
    found = []
    for code in (0, -1):
        colour = Categories("colour", np.full(table.rows, code, np.int32), ("violet",))
        columns = tuple(colour if each.name == "colour" else each for each in table.columns)
        found.append(_bits(encoder, Table(columns, table.rows)))
    require(
        found[0] == found[1],
        "a new level must count as a blank does; compare levels by their text, not by their codes",
    )


def _check_causes(encoder: Readable, table: Table, bits: Bits) -> None:
    causes = encoder.causes
    require(len(causes) == len(bits.variables), "`causes` must have one entry for each bit")
    for cause, states in zip(causes, bits.states(), strict=True):
        name = f"the bit {format_cause(cause)!r}"
        holds = np.array_equal(states == 1, matches(cause, table))
        require(holds, f"{name} must be 1 exactly where its conditions hold")
        is_rule = len({condition.column for condition in cause}) > 1
        require(
            not is_rule or (states >= 0).all(), f"{name} tests several columns: define it always"
        )
