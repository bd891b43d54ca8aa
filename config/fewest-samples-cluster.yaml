# fewest-samples.yaml for a cluster: erspud run fewest-samples-cluster.yaml --profile slurm
# picard and spams need the package's `peers` extra; remove those lines to run without it.
name: fewest-samples-cluster
study: fewest-samples
description: >-
  The least p at which each method succeeds in half the trials, beside the floor that no method can beat.
  No peer is ever exact, so a peer succeeds at an error of 0.1, where ours must reach 1e-6.
seed: 0
trials: 24
max_trials: 2000
tolerance: {picard-sharp: 0.1, fastica: 0.1, spams: 0.1, ksvd: 0.1}

grid:
  - n: [16, 32, 64, 128, 256, 512, 1024]
    theta: &densities [0.05, 0.1, 0.2, 0.3, 0.4, 0.5]
    p: {find: 0.5, from: n, to: 20*n, within: 0.03}
  - n: [16, 32, 64, 128]
    theta: [0.05, 0.1]
    p: {find: 0.5, from: n, to: 20*n, within: 0.05}
    methods: [all-pairs]
  - n: [16, 32, 64, 128]
    theta: *densities
    p: {find: 0.5, from: n, to: 200*n, within: 0.05}
    methods:
      - {name: picard, label: picard-sharp, sharpness: 10}
      - fastica
      - {name: spams, penalty: 0.05}
      - ksvd

methods: [auto]
figures: []                      # the study draws its own
