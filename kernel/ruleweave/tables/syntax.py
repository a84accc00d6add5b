"""The grammar of table rules, without their meaning."""

import lark

from ruleweave.parsing import Language

MAX_TABLE_RULE_BYTES = 200_000_000
TABLE_SYNTAX = Language(
    "table_rules.lark",
    lark.Transformer(),
    {
        "WORD": "a name or value (in quotes, if it holds signs)",
        "STRING": "a name or value (in quotes, if it holds signs)",
        "NUMBER": "a number",
        "ARROW": "'->'",
        "_END": "the end of the line",
        "COMPARISON": "a comparison such as '=' or '<' (a name with spaces needs quotes)",
        "CHANGE": "'+=' or '-='",
        **{f"_{word.upper()}": repr(word) for word in ("as", "from", "had", "in", "is", "to")},
        "NOT": "'not'",
        "PLUS": "",
        "TIMES": "",
        "LPAR": "",
        "DIRECTION": "'raises' or 'lowers'",
        "KIND": "'number' or 'date' or 'text'",
        "PRESENCE": "'missing' or 'present'",
    },
)
