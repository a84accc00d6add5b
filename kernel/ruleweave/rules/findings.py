"""What a check of a rule file reports."""

from typing import Literal

import attrs

from ruleweave.errors import InputError
from ruleweave.rules.rule import Rule

Kind = Literal["unknown", "conflict", "never", "false", "doubtful", "note"]


@attrs.frozen
class Finding:
    """A remark on one line. A weighted rule that is untrue is "doubtful": experience mends it."""

    kind: Kind
    message: str
    source: str | None = None
    line: int | None = None
    column: int | None = None

    @classmethod
    def on(cls, rule: Rule, kind: Kind, message: str) -> "Finding":
        return cls(kind, message, rule.source, rule.line)

    @property
    def is_error(self) -> bool:
        return self.kind not in ("doubtful", "note")

    def __str__(self) -> str:
        level = "error" if self.is_error else "note" if self.kind == "note" else "warning"
        return str(InputError(f"{level}: {self.message}", self.source, self.line, self.column))
