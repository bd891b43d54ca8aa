# Theorem 1. The search is exact and takes time exponential in n, which may be at most 12.
name: uniqueness
study: uniqueness
description: >-
  How often the rows of X are the sparsest vectors of its row space, decided by exhaustive search, beside how
  often all-pairs ER-SpUD recovers the dictionary from the same X.
seed: 0
trials: 100

grid:
  n: [5, 7, 10]
  theta: 2/n
  p: {from: 1.2*n*log(n), to: 12*n*log(n), steps: 16, spacing: log}
  values: [gaussian, rademacher]

methods: [all-pairs]
measures: [uniqueness]

figures: []                      # the study draws its own
