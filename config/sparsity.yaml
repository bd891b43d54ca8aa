# The range 2/n <= theta <= alpha/sqrt(n) of Theorems 2 and 4. sparsity-cluster.yaml goes further.
name: sparsity
study: sparsity
description: >-
  The largest θ at which all-pairs succeeds in half the trials, against n, for each law. A trial's cost grows
  about as n to the fifth power, so a budgeted stand-in, drawn apart, continues to larger n.
seed: 0
trials: 4

grid:
  - n: [8, 13, 20]
    theta: &range {find: 0.5, from: 0.7/sqrt(n), to: 2.8/sqrt(n), within: 0.1, direction: falling}
    p: &samples 4*n*log(n)
    values: [gaussian, rademacher, uniform, skewed, laplace, {name: student-t, df: 3}]
  - n: 32
    theta: *range
    p: *samples
    values: [gaussian, rademacher]
  - n: [20, 32, 48]
    theta: *range
    p: *samples
    values: [gaussian, rademacher]
    methods: [{name: adaptive-pairs, budget: 4000, label: adaptive-pairs up to 4000}]

methods: [all-pairs]
figures: []                      # the study draws its own
