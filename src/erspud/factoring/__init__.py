"""Factor a user's own matrix."""
