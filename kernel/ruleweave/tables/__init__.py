"""Tables, conditions on their rows, and the contracts of encoders and predictors."""
