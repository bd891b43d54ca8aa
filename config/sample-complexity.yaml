# Conjecture 3, and with it Theorems 2 and 4. sample-complexity-cluster.yaml goes further.
name: sample-complexity
study: sample-complexity
description: The samples at which all-pairs, with no budget, succeeds in half the trials, against n.
seed: 0
trials: 4
max_trials: 2000                 # at the smallest n the rate rises slowly with p

grid:
  - n: [8, 16, 32, 64]
    theta: 2/n
    p: {find: 0.5, from: 0.5*n*log(n), to: 4*n*log(n), within: 0.05}
  - n: 128
    theta: 2/n
    p: {find: 0.5, from: 0.9*n*log(n), to: 1.8*n*log(n), within: 0.1}

methods: [all-pairs]
figures: []                      # the study draws its own
