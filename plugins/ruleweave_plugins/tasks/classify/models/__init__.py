"""The two kinds of fitted model, a scorecard and a pipeline, and how they score rows."""
