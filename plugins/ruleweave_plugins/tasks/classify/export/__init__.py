"""A model as a SQL query, or as a Python function, that runs without ruleweave."""
