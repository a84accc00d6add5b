"""The plugins that are used when none is named. The kernel names no others."""

DEFAULT_AGENT = "auto"
DEFAULT_ENCODER, DEFAULT_PREDICTOR = "conjunctions", "logistic"
ENCODER_CHAIN = "chain"  # what a list of encoders means
REEXPRESSION = "reexpression"  # the encoder behind `ruleweave.sklearn.Reexpression`
