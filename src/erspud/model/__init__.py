"""The random model: X, A, Y and their seeds."""
