"""The logistic solver, which the default encoder and predictor share."""
