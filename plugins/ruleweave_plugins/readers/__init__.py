"""Readers of files, which are chosen by suffix."""
