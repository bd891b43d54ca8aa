# Theorem 5: theta = c/n. Its matrices take about 7 GB of disk.
name: very-sparse
study: very-sparse
description: >-
  The samples needed when a column of X has two nonzeros on average, for n up to 500, by grouping the parallel
  columns of Y.
seed: 0
trials: 8

grid:
  - n: [16, 32, 64, 128]
    theta: 2/n
    p: {from: 3*n*log(n), to: 12*n*log(n), steps: 7, spacing: log}
  - n: [250, 500]                # the threshold is sharper here
    theta: 2/n
    p: {from: 4*n*log(n), to: 8*n*log(n), steps: 4, spacing: log}

methods: [very-sparse]

figures:
  - {kind: curve, x: p, lines: n}
