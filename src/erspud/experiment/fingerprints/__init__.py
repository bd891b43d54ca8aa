"""Digests of code that ignore comments, docstrings, layout and whatever the code never uses."""
