"""Agents and the systems that they drive: their contracts, and the run loop."""
