# spams needs the package's `peers` extra; remove that line to run without it.
name: overcomplete
study: overcomplete
description: >-
  Dictionaries with more atoms than features. The peers are told the number of atoms, and auto is not.
seed: 0
trials: 3

grid:
  n: 20
  m: [n, 2*n, 3*n, 4*n]
  k: [2, 4, 6, 8, 10]            # nonzeros in a column
  p: 50*m

methods:
  - auto
  # - {name: auto, label: auto told m, rank: m}
  - spams
  - ksvd

figures: []                      # the study draws its own
