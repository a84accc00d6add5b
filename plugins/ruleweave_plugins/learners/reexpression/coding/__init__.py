"""Arithmetic coding of re-expressed data, for `ruleweave compress`."""
