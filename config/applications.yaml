# Needs the package's `images` and `peers` extras. docs/applications.md explains each key.
name: applications
description: >-
  Blind separation of mixed photographs, and dictionaries of 8 × 8 patches for denoising, inpainting and
  compression. The last figures are a control on synthetic sources, from sparse (θ = 0.5) to merely
  heavy-tailed (θ = 1).
seed: 0
trials: 10

methods: &separators
  - volume
  - fastica
  - picard
  - {name: picard, label: picard-sharp, sharpness: 10}

applications:
  separation:
    photographs: [astronaut, brick, camera, chelsea, coffee, rocket]
    size: 256                      # each trial mixes fresh crops of this many pixels a side
    noise: [0, 0.001, 0.01]        # relative to the root mean square of the mixtures
    methods: *separators
  patches:
    train: [astronaut, brick, grass, gravel, rocket]
    test: [chelsea, camera, coffee, hubble_deep_field]
    count: 20000                   # training patches
    size: 256
    atoms: 256
    baselines: [dct, scikit-learn, SPAMS]
    methods: [{name: synthesis, k: 16}]
    denoising: [10, 20, 40]        # deviation of the noise, in grey levels of 255
    inpainting: [25, 50, 75]       # percentage of pixels lost
    compression: [2, 4, 8, 16]     # atoms kept in each block

grid: {n: 6, theta: [0.5, 0.7, 0.9, 1], p: 5000, values: laplace}
figures: [{kind: curve, x: theta, value: error}]
