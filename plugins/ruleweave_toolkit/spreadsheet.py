"""Cells of the CSV files that we write, which stay text when a spreadsheet opens them."""

import re

from ruleweave_toolkit.spelling import as_number, folded

_INNER_FORMULA = re.compile(r"([;\t\r\n])(?=[ \"]{0,9}[=+@-])")


def csv_cell(text: str) -> str:
    """Text that would start a formula gets a leading apostrophe, as OWASP advises.

    So does text after a semicolon or tab, where a spreadsheet in another locale starts a cell.
    """
    if as_number(text) is not None:
        return text
    if text.startswith(("\t", "\r", "\n")) or folded(text).startswith(("=", "+", "-", "@")):
        text = "'" + text
    text = _INNER_FORMULA.sub("\\1'", text)
    if any(mark in text for mark in ',;"\t\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text
