"""The language of table rules, and an expert's rules written in it."""
