# A first experiment: `erspud run demo.yaml`, then open results/demo/report.html.
name: demo
description: >-
  All-pairs ER-SpUD on square and rectangular dictionaries. Recovery is exact while X is sparse enough
  and there are enough samples, and fails beyond that.
seed: 0
trials: 5

grid:                          # a list of mappings is the union of their products
  - n: [6, 8, 10, 12, 14]      # rows of Y; the dictionary is square unless m is given
    theta: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7]   # the chance that an entry of X is nonzero
    p: 6*m*log(m)              # samples; log is natural and sizes round up
  - n: [12, 16, 20]
    m: n/2                     # atoms
    theta: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    p: 6*m*log(m)
    # values: [gaussian, rademacher]   # the law of the nonzero entries
    # dictionary: orthogonal
    # noise: [0, 1e-4]

methods:
  - all-pairs

tolerance: 1e-6                # a trial succeeds when its error is at most this
