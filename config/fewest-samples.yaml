# The slides' Problem 1 against Problem 2. fewest-samples-cluster.yaml goes further.
# picard and spams need the package's `peers` extra; remove those lines to run without it.
name: fewest-samples
study: fewest-samples
description: >-
  The least p at which each method succeeds in half the trials, beside the floor that no method can beat.
  No peer is ever exact, so a peer succeeds at an error of 0.1, where ours must reach 1e-6.
seed: 0
trials: 4
tolerance: {picard-sharp: 0.1, fastica: 0.1, spams: 0.1, ksvd: 0.1}

grid:
  - n: [16, 32, 64]
    theta: [0.1, 0.3]
    p: {find: 0.5, from: n, to: 8*n, within: 0.15}
  - n: 128
    theta: [0.1, 0.2, 0.3]
    p: {find: 0.5, from: 1.3*n, to: 4*n, within: 0.05}
  - n: [256, 512]
    theta: 0.1
    p: {find: 0.5, from: 1.3*n, to: 2.5*n, within: 0.1}
  - n: [16, 32, 64]
    theta: 0.1
    p: {find: 0.5, from: n, to: 10*n, within: 0.15}
    methods: [all-pairs]
  - n: [16, 24]                  # θ = 0.3 is beyond α/√n from about n = 32
    theta: 0.3
    p: {find: 0.5, from: n, to: 20*n, within: 0.15}
    methods: [all-pairs]
  - n: [16, 32, 64]
    theta: [0.1, 0.3]
    p: &wide {find: 0.5, from: 2*n, to: 60*n, within: 0.2}
    methods:
      - {name: picard, label: picard-sharp, sharpness: 10}
      - fastica
  - n: [16, 32]
    theta: [0.1, 0.3]
    p: *wide
    methods: [{name: spams, penalty: 0.05}, ksvd]

methods: [auto]
figures: []                      # the study draws its own
