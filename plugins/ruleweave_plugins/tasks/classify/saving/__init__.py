"""A classifier as a model file, or as a rule file."""
