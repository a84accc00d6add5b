"""Tasks, and the commands that run them."""
