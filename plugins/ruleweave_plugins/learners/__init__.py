"""Encoders, predictors, relation generators and reduction rules."""
