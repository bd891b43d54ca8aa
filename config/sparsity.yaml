# The range 2/n <= theta <= alpha/sqrt(n) of Theorems 2 and 4.
name: sparsity
study: sparsity
description: >-
  The largest θ recovered against n, for each law. A failing trial of all-pairs is too slow here, so this uses
  adaptive-pairs on at most 4,000 of the pairs. All pairs may reach further, the more so as n grows.
seed: 0
trials: 8

grid:
  - n: &sizes [8, 13, 20, 32]
    theta: {from: 1/sqrt(n), to: 2.2/sqrt(n), steps: 6, spacing: log}
    p: &samples 5*n*log(n)
    values: [gaussian, uniform, laplace, {name: student-t, df: 3}]
  - n: *sizes
    theta: {from: 0.7/sqrt(n), to: 1.7/sqrt(n), steps: 6, spacing: log}
    p: *samples
    values: [rademacher, skewed]
  - n: [20, 32]                  # these laws reach further
    theta: {from: 2/sqrt(n), to: 3/sqrt(n), steps: 3, spacing: log}
    p: *samples
    values: [skewed, laplace, {name: student-t, df: 3}]

methods:
  - {name: adaptive-pairs, budget: 4000, label: adaptive-pairs up to 4000}

figures:
  - {kind: phase, x: n, y: theta, panels: values}
