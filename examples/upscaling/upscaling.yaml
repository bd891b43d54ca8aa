description: A dictionary of low-resolution patches, for doubling the size of photographs.

data:
  - {path: data/patches.npy, samples: rows}    # prepare.py writes it

methods:
  - {name: synthesis, k: 1, vary: {rank: [128, 512]}}

files: [Snakefile, prepare.py, evaluate.py, report.py]

extra:
  seed: 0
  photographs:                 # of skimage.data
    train: [astronaut, brick, grass, rocket]
    validation: [coffee, gravel]
    test: [camera, chelsea, clock, coins, hubble_deep_field, immunohistochemistry, retina, text]
  size: 512                    # the longest side of the central crop
  patches: 20000               # that erspud learns from
  penalties: [0.001, 0.01, 0.1, 1]
  back_projections: [0, 1, 3, 10, 30]
