"""Experiments: a grid of environments, sensors, agents, rules and seeds, run and compared."""
