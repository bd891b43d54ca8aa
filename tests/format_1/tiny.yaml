trials: 2
grid: {n: 4, theta: 0.25, p: 60, measures: [uniqueness]}
methods: [all-pairs]
figures: []
