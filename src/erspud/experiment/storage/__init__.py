"""The results folder: what a path means, and how a stage file is written and read."""
