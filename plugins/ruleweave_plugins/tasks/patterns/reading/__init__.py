"""Images, texts, game logs and arrays, as grids of bits."""
