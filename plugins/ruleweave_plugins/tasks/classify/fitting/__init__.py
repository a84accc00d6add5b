"""Fitting the effects of given terms: an expert's, or those of an edited model."""
