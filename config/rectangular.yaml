# Theorems 6 and 11: A has more rows than columns.
name: rectangular
study: rectangular
description: >-
  Recovery of a tall dictionary by reducing Y to its row space and by augmenting A to a square, and how often
  augmenting with ±1 entries gives a singular matrix.
seed: 0
trials: 10

grid:
  - n: [8, 12, 16, 24, 32]
    m: 0.75*n
    theta: 2/m
    p: {find: 0.5, from: n, to: 30*n, within: 0.1}
    methods:
      - {name: all-pairs, label: reduce, rectangular: reduce}
      - {name: all-pairs, label: augment, rectangular: augment}
  - n: [9, 10, 11, 12, 14, 16, 18, 20, 22, 24, 26, 28]
    m: 8
    theta: 1                     # this measure does not use X
    p: 1
    dictionary: [gaussian, identity]
    methods: []
    measures: [singularity]

figures: []                      # the study draws its own
