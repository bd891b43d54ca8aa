# pairing.yaml for a cluster: erspud run pairing-cluster.yaml --profile slurm
name: pairing-cluster
study: pairing
description: >-
  The samples that all pairs, random pairs and single columns need at θ = 1/√n, well above 2/n, with Gaussian
  and with ±1 values.
seed: 0
trials: 24
max_trials: 4000

grid:
  - n: [12, 20, 32, 48, 80, 128]
    theta: &density 1/sqrt(n)
    p: {find: 0.5, from: n, to: 30*n, within: 0.05}
    values: [gaussian, rademacher]
    methods: [all-pairs]
  - n: [12, 20, 32, 48, 80, 128]
    theta: *density
    p: {find: 0.5, from: n, to: 100*n, within: 0.05}
    methods: &others [random-pairs, single-column]
  - n: [12, 20, 32, 48, 80]
    theta: *density
    p: {find: 0.5, from: 0.5*n**2, to: 30*n**2, within: 0.05}
    values: rademacher
    methods: *others

figures: []                      # the study draws its own
