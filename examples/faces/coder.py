"""The coder that PCA and the dictionaries share. Blocks and their codes are rows, and atoms are columns."""

import numpy as np
from scipy.linalg import solve_triangular


def sparse_codes(A, blocks, prices):
    """For each price, codes that minimise the squared error plus that price for each nonzero.

    Atoms are added by orthogonal least squares, which is exact when they are orthonormal.
    """
    gram, most = A.T @ A, min(A.shape)
    codes = np.zeros((len(prices), len(blocks), A.shape[1]))
    for index, correlations in enumerate(blocks @ A):
        # The atoms and the block, in an orthonormal basis of the chosen atoms.
        atoms, block, chosen = np.zeros((most, len(gram))), np.zeros(most), []
        outside = np.ones(len(gram))  # each atom's squared distance from their span
        for k in range(most):
            gains = correlations**2 / np.maximum(outside, 1e-9)
            if gains[best := gains.argmax()] < min(prices):
                break
            atoms[k] = (gram[best] - atoms[:k, best] @ atoms[:k]) / outside[best] ** 0.5
            block[k] = correlations[best] / outside[best] ** 0.5
            correlations, outside = correlations - block[k] * atoms[k], outside - atoms[k] ** 2
            chosen.append(best)
        sizes = np.cumsum(np.r_[0, block**2] - np.c_[prices], axis=1).argmax(axis=1)
        kept = block[: len(chosen), None] * (np.arange(len(chosen))[:, None] < sizes)
        codes[:, index, chosen] = solve_triangular(atoms[: len(chosen), chosen], kept).T
    return codes


def fit_model(levels):
    """For each atom, the chance of a nonzero level, and the ratio of the geometric law of its size."""
    uses, excess = np.count_nonzero(levels, axis=0), np.maximum(np.abs(levels) - 1, 0).sum(axis=0)
    return (uses + 0.5) / (len(levels) + 1), (excess + 0.5) / (excess + uses + 1)


def bits(levels, model):
    """What an arithmetic coder spends on each level: whether the atom is used, then its sign and size."""
    chance, ratio = model
    used = 1 - np.log2(chance * (1 - ratio)) - (np.abs(levels) - 1) * np.log2(ratio)
    return np.where(levels == 0, -np.log2(1 - chance), used)


def quantise(A, blocks, codes, model, tradeoff):
    """Round the codes, then change one level at a time while squared error + tradeoff × bits falls.

    The blocks and the codes are in units of the quantiser's step.
    """
    levels, active = np.rint(codes), np.arange(len(blocks))
    while len(active):
        now = levels[active]
        ideal = now + (blocks[active] - now @ A.T) @ A
        options = np.stack([np.zeros_like(now), np.floor(ideal), np.ceil(ideal)], axis=1)
        cost = (options - ideal[:, None]) ** 2 + tradeoff * bits(options, model)
        gains = ((now - ideal) ** 2 + tradeoff * bits(now, model))[:, None] - cost
        option, atom = np.divmod(gains.reshape(len(now), -1).argmax(axis=1), A.shape[1])
        rows = np.flatnonzero(gains.max(axis=(1, 2)) > 1e-9)
        active = active[rows]
        levels[active, atom[rows]] = options[rows, option[rows], atom[rows]]
    return levels
