"""How well a model does: against the user's own truth, or on parts that were held out of its training."""
