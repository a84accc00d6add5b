"""Running the Lark grammars, with syntax errors in the user's words, and quoting for them."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import lark

from ruleweave.errors import InputError


@attrs.frozen(slots=False)
class Language:
    """A grammar in the package `ruleweave_grammars`, parsed by LALR.

    `builder` turns each production into a value while parsing; it may raise `syntax_error`.
    `words` says what users call each named terminal, such as {"NAME": "a name"}.
    """

    grammar: str
    builder: "lark.Transformer[Any, Any]"
    words: Mapping[str, str]
    start: str = "start"

    @cached_property
    def _parser(self) -> lark.Lark:
        return lark.Lark.open_from_package(
            "ruleweave_grammars",
            self.grammar,
            parser="lalr",
            start=self.start,
            transformer=self.builder,
        )

    def parse(self, text: str, source: object = None) -> Any:
        """Parse text with any line ends; a last newline is supplied. `source` names it."""
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        try:
            return self._parser.parse(text + "\n")
        except lark.UnexpectedInput as error:
            raise InputError(self._explain(error), source, error.line, error.column) from None
        except InputError as error:
            raise InputError(error.cause, source, error.line, error.column) from None

    def tokens(self, text: str) -> list[lark.Token]:
        """The tokens of text that parses, less its spaces and comments."""
        return list(self._parser.parse_interactive(text).iter_parse())

    def _explain(self, error: lark.UnexpectedInput) -> str:
        if isinstance(error, lark.UnexpectedToken):
            expected, found = error.accepts or error.expected, str(error.token)[:40]
        else:
            expected, found = getattr(error, "allowed", set()), getattr(error, "char", "")
        wanted = " or ".join(sorted({self._word(name) for name in expected} - {""}))
        wanted = wanted or "the end of the file"
        return f"expected {wanted}, found {repr(found) if found.strip() else 'nothing more'}"

    def _word(self, terminal: str) -> str:
        if terminal in self.words or terminal == "$END":
            return self.words.get(terminal, "")
        pattern = self._parser.get_terminal(terminal).pattern
        return repr(pattern.value) if pattern.type == "str" else ""


def syntax_error(cause: str, token: lark.Token) -> InputError:
    """An error at a token; `Language.parse` adds the file's name."""
    return InputError(cause, None, token.line, token.column)


def quote(name: str) -> str:
    """Any text as the STRING terminal of common.lark. What would not show is escaped."""
    text = json.dumps(name, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def unquote(token: lark.Token) -> str:
    """The text of a STRING terminal."""
    try:
        return str(json.loads(token, strict=False))
    except json.JSONDecodeError:
        raise syntax_error("unknown escape; write a backslash as \\\\", token) from None
