# Lemma 10, Theorem 12 and Facts 19 and 20. No dictionary is recovered: each measure reads X alone.
name: concentration
study: concentration
description: >-
  The worst deviation of ‖Xᵀv‖₁ from its mean that a search can find, beside the samples that the plain
  union bound, the two-level net and chaining require.
seed: 0
trials: 10

grid:
  - n: [4, 8, 16, 32, 64]
    theta: 2/n
    p: {from: 2*n*log(n), to: 512*n*log(n), steps: 9, spacing: log}
    values: rademacher           # the law for which the slides give constants
    measures: [{name: concentration, starts: 8, steps: 40}]
  - n: [4, 16, 64, 256, 1024, 4096]
    m: 1                         # this measure uses only n
    theta: 1
    p: 1
    measures: [suprema]

methods: []
figures: []                      # the study draws its own
