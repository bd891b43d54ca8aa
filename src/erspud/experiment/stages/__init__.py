"""What each job computes."""
