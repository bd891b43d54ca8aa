# spams and picard need the package's `peers` extra; remove those three lines to run without it.
name: peers
study: peers
description: The error and time of every method and peer, on the same data.
seed: 0
trials: 5

grid:
  - {n: 30, theta: 0.1, p: 5*n*log(n)}
  - {n: 20, theta: 0.35, p: 5*n*log(n)}
  - {n: 20, theta: 0.1, p: 5*n*log(n), dictionary: orthogonal, noise: 0.01}

methods:
  - all-pairs
  - adaptive-pairs
  - random-pairs
  - single-column
  - projected
  - siv
  - very-sparse
  - volume
  - auto
  - sklearn
  - ksvd
  - fastica
  - l4
  - spams
  - picard
  - {name: picard, label: picard-sharp, sharpness: 10}

figures: []                      # the study draws its own
