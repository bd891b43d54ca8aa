"""The quantities that the theorems speak of, computed on one X with no recovery."""
