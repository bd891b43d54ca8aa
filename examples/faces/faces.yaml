description: Dictionaries of blocks of faces, for compression.

data:                          # prepare.py writes one file for each of `extra.sides`
  - {path: data/blocks-6.npy, samples: rows}
  - {path: data/blocks-8.npy, samples: rows}
  - {path: data/blocks-12.npy, samples: rows}

methods:
  - {name: synthesis, rank: 256, k: 8}

files: [Snakefile, prepare.py, coder.py, evaluate.py, report.py]

extra:
  seed: 0
  faces: {train: 50, validation: 20, test: 30}
  sides: [6, 8, 12]            # of a dictionary's blocks, in pixels
  pca_sides: [4, 6, 8, 12, 24] # 24 is the whole face, which gives eigenfaces
  tradeoffs: [0.07, 0.1, 0.14] # the squared error that a bit is worth, over the squared step
  budgets:                     # for one face
    coefficients: [20, 40, 80]
    bits: [144, 288, 576]
