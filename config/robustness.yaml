# spams and picard need the package's `peers` extra; remove them from `methods` to run without it.
name: robustness
study: robustness
description: >-
  Gross errors, missing entries and noise on a square dictionary. No method is told what the damage is, and no
  peer takes missing entries.
seed: 0
trials: 3

grid:
  - n: 20
    theta: [0.1, 0.2, 0.3, 0.4]
    p: 40*n
    outliers: [0, 0.01, 0.03, 0.1, 0.2]   # the share of entries with gross errors
  - n: 20
    theta: [0.1, 0.2, 0.3, 0.4]
    p: 40*n
    masked: [0, 0.15, 0.3, 0.45, 0.6]     # the share of entries that are missing
    methods: [auto]
  - n: 20
    theta: [0.1, 0.2, 0.3, 0.4]
    p: 40*n
    noise: [0, 0.001, 0.01, 0.1, 0.3]

methods:
  - auto
  - {name: picard, label: picard-sharp, sharpness: 10}
  - fastica
  - {name: spams, penalty: 0.05}

figures: []                      # the study draws its own
