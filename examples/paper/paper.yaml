description: Thresholding on sources that come in bursts, beside a baseline and erspud's own method.
trials: 10

grid:
  n: 8
  theta: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
  p: 600
  coefficients: "mine:bursts"

methods:
  - {name: "mine:fit", label: ours, vary: {cutoff: [0.6, 0.8, 1.0]}}
  - {name: "mine:repeats", label: repeats, files: [repeats.awk]}
  - volume

scores: ["mine:angles"]
tolerance: {default: 1e-6, ours: 0.01}

figures:
  - {kind: curve, x: theta, lines: cutoff, where: {method: ours}, name: cutoffs, size: [3.4, 2.6]}
  - {kind: threshold, y: theta, x: cutoff, ylabel: 'greatest density $\theta$', size: [3.4, 2.6]}
  - {kind: curve, x: theta, where: {method: [repeats, volume]}, name: others}

extra:
  width: 7     # of the figure, in inches
