"""Reading the blocks of version 1 of the compressed format, which nothing writes any more."""
