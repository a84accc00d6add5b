"""Agents and the systems that they drive: contracts, the run loop and experiments."""
