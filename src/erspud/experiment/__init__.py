"""Experiments: the file that describes one, its cells, their stored stages and the summary."""
