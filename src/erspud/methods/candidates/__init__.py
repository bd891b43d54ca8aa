"""What the ℓ1 methods share: their programs, what counts as zero, and the list of candidates."""
