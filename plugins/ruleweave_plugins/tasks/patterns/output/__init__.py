"""Parses for people: tables, JSON and pictures."""
