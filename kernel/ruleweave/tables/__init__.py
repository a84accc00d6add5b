"""Tables and the classifiers fitted to them."""
