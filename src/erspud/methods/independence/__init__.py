"""Independent component analysis by maximum likelihood, with a density fitted to each source.

Use it where the sources have no clear zeros, as in most recordings. `densities` holds the model of a source,
and `likelihood` the descent. The densities may peak anywhere, so an offset in Y changes nothing.
"""
