"""Occurrences as lists of cells, for data in which each cell holds one token, such as text.

No zeros are stored, so the reduction rules cost nothing: a join uses up its two tokens, and no
other token can be on their cells. An expression takes time in proportion to its occurrences.
"""
