# Figure 1 of Spielman, Wang and Wright, "Exact Recovery of Sparsely-Used Dictionaries" (2012).
name: spielman
study: spielman
description: >-
  ER-SpUD(SC) on the full grid of Spielman, Wang and Wright's Figure 1, with the published boundary drawn
  over ours.
seed: 0
trials: 10

grid:
  n: [10, 20, 30, 40, 50, 60]
  k: {from: 1, to: 10, steps: 10}
  p: 5*n*log(n)

methods:
  - single-column
  - auto
  # - {name: ksvd, whiten: false}   # slow; its published boundary is drawn too

figures:
  - {kind: phase, x: n, y: k, value: error, panels: method}
