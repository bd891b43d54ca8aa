# sample-complexity.yaml for a cluster: erspud run sample-complexity-cluster.yaml --profile slurm
name: sample-complexity-cluster
study: sample-complexity
description: The samples at which all-pairs, with no budget, succeeds in half the trials, against n.
seed: 0
trials: 24
max_trials: 10000

grid:
  - n: [8, 16, 32, 64, 128, 256]
    theta: 2/n
    p: {find: 0.5, from: 0.5*n*log(n), to: 4*n*log(n), within: 0.02}
  - n: 512
    theta: 2/n
    p: {find: 0.5, from: 0.5*n*log(n), to: 3*n*log(n), within: 0.05}

methods: [all-pairs]
figures: []                      # the study draws its own
