# sparsity.yaml for a cluster: erspud run sparsity-cluster.yaml --profile slurm
name: sparsity-cluster
study: sparsity
description: The largest θ at which all-pairs succeeds in half the trials, against n, for each law.
seed: 0
trials: 24
max_trials: 2000

grid:
  n: [8, 13, 20, 32, 48, 64, 96]
  theta: {find: 0.5, from: 0.7/sqrt(n), to: "min(1, 6/sqrt(n))", within: 0.03, direction: falling}
  p: 4*n*log(n)
  values: [gaussian, rademacher, uniform, skewed, laplace, {name: student-t, df: 3}]

methods: [all-pairs]
figures: []                      # the study draws its own
