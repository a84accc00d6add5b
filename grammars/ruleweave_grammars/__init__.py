"""Lark grammars of the languages that ruleweave reads."""
