"""Counted rules: ARO's rule store, the expert's rules laid over it, and the look-ahead."""
