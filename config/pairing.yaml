# Why the programs must come from all pairs of columns. pairing-cluster.yaml goes further.
name: pairing
study: pairing
description: >-
  The samples that all pairs, random pairs and single columns need at θ = 1/√n, well above 2/n, with Gaussian
  and with ±1 values.
seed: 0
trials: 4

grid:
  - n: [12, 20, 32]
    theta: &density 1/sqrt(n)
    p: &samples {find: 0.5, from: n, to: 16*n, within: 0.15}
    values: [gaussian, rademacher]
    methods: [all-pairs]
  - {n: 48, theta: *density, p: *samples, methods: [all-pairs]}
  - n: 48                        # a trial takes a quarter of a minute
    theta: *density
    p: {find: 0.5, from: n, to: 16*n, within: 0.25}
    values: rademacher
    methods: [all-pairs]
  - n: [12, 20, 32, 48]
    theta: *density
    p: {find: 0.5, from: n, to: 100*n, within: 0.2}
    methods: &others [random-pairs, single-column]
  - n: [12, 20, 32]              # these need so many samples that n = 48 takes too long
    theta: *density
    p: {find: 0.5, from: 0.5*n**2, to: 20*n**2, within: 0.35}
    values: rademacher
    methods: *others

figures: []                      # the study draws its own
