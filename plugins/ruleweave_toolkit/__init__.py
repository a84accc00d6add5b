"""Building blocks that several plugins share, public to third parties too."""
