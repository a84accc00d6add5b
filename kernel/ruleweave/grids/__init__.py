"""Bits on grids, the relations between them and the patterns found in them."""
