# Theorems 2 and 4, and Conjecture 3.
name: sample-complexity
study: sample-complexity
description: >-
  The samples at which half the trials succeed, against n. A failing trial of all-pairs is too slow at the
  larger sizes, so adaptive-pairs runs at every size, on at most 3,000 of the pairs, and all-pairs runs
  beside it at the smaller ones.
seed: 0
trials: 20

grid:
  - n: [8, 12, 16]
    theta: 2/n
    p: {from: 0.8*n*log(n), to: 3.2*n*log(n), steps: 9, spacing: log}
    methods:
      - &adaptive {name: adaptive-pairs, budget: 3000, label: adaptive-pairs up to 3000}
      - all-pairs
  - n: [24, 32, 48, 64]
    theta: 2/n
    p: {from: 1.2*n*log(n), to: 2.8*n*log(n), steps: 6, spacing: log}
    methods: [*adaptive]

figures:
  - {kind: curve, x: p, lines: n, panels: method}
