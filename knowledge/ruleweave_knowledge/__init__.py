"""Rule files and relation specs of the examples."""
