"""The rule language of agents."""
