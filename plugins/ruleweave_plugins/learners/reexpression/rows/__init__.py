"""Occurrences as packed rows of bits, for data in which zeros count too, such as tables."""
