# Theorem 1. The search is exact and takes time exponential in n, which may be at most 12.
name: uniqueness
study: uniqueness
description: >-
  How often the rows of X are the sparsest vectors of its row space, decided by exhaustive search, beside how
  often all-pairs ER-SpUD recovers the dictionary from the same X.
seed: 0
trials: 30

grid:
  n: [6, 8, 10]
  theta: 2/n
  p: {from: 0.6*n*log(n), to: 9*n*log(n), steps: 10, spacing: log}
  values: [gaussian, rademacher]

methods: [all-pairs]
measures: [uniqueness]

figures: []                      # the study draws its own
