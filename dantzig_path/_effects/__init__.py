"""Which effects are real: confidence intervals, and screening experiments."""
