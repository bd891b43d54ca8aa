# Why the programs must come from all pairs of columns. Each range of p is placed around its threshold.
name: pairing
study: pairing
description: >-
  The samples that all pairs, random pairs and single columns need at θ = 1/√n, well above 2/n, with Gaussian
  and with ±1 values.
seed: 0
trials: 10

grid:
  - n: &sizes [10, 16, 24]
    theta: &density 1/sqrt(n)
    p: {from: 0.8*n*log(n), to: 2.6*n*log(n), steps: 6, spacing: log}
    methods: [all-pairs]
  - n: *sizes
    theta: *density
    p: {from: 1.2*n*log(n), to: 14*n*log(n), steps: 8, spacing: log}
    methods: [random-pairs, single-column]
  - n: *sizes
    theta: *density
    p: {from: 1.4*n*log(n), to: 14*n, steps: 5, spacing: log}
    values: rademacher
    methods: [all-pairs]
  - n: *sizes
    theta: *density
    p: {from: 0.5*n**2, to: 8*n**2, steps: 8, spacing: log}
    values: rademacher
    methods: [random-pairs, single-column]

figures:
  - {kind: curve, x: p, panels: values}
