"""Environments and observation functions."""
