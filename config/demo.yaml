# A first experiment: `erspud run demo.yaml`, then open results/demo/report.html.
name: demo
description: >-
  All-pairs ER-SpUD on square and rectangular dictionaries. Recovery is exact while X is sparse enough
  and there are enough samples, and fails beyond that. Then auto on more atoms than features, and on data
  with missing entries and gross errors.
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
  - n: 20
    m: 2*n                     # more atoms than features; auto finds how many
    k: [2, 4]                  # exactly so many nonzeros in each column of X
    p: 30*m
    methods: [auto]            # in place of those below
  - n: 20
    theta: 0.1
    p: 40*n
    masked: [0, 0.2]           # the share of entries of Y that are missing
    outliers: 0.02             # the share that are grossly wrong
    methods: [auto]

methods:
  - all-pairs

tolerance: 1e-6                # a trial succeeds when its error is at most this
