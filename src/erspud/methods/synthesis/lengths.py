"""Description lengths of the same samples under rival models, in nats for each observed entry."""

import numpy as np
from scipy.linalg import null_space
from scipy.special import entr, gammaln

from erspud.methods.evidence.uncertainty import near_copies
from erspud.methods.synthesis.fit import FINEST, Fit

BINS_PER_OCTAVE = 2
EM_STEPS, EM_SAMPLES = 8, 3000  # each sample costs an inverse at every step


def synthesis_length(fit: Fit) -> float:
    """Of the atoms, supports, coefficients and noise, and of the unexplained samples as they are."""
    codes, (m, n) = fit.codes, fit.atoms.shape
    explained = codes.costs <= fit.ceilings
    X = codes.matrix(m + n)[explained]
    uses = np.bincount(X.indices, minlength=m + n)
    total = X.shape[0] * _choice(uses / max(X.shape[0], 1)).sum()
    total += len(explained) * _choice(explained.mean())
    # A coefficient takes the place of one degree of freedom of the noise.
    total += uses @ np.log(fit.lengths / np.sqrt(2 * np.pi) + 1e-300)
    total += X.nnz * _entropy(X.data / fit.lengths[X.indices], 1e-3)
    total += np.log(codes.volumes[explained] + 1e-300).sum() / 2
    total += (codes.energies[explained].sum() + fit.ceilings[~explained].sum() + fit.fees(uses[:m]).sum()) / 2
    entries = len(explained) - codes.missing.sum(axis=0) if codes.missing.size else np.full(n, len(explained))
    return float((total + entries @ np.log(np.sqrt(2 * np.pi) * fit.noise)) / entries.sum())


def independent_length(samples: np.ndarray, A: np.ndarray) -> float:
    """When the sources of a square or tall A are independent and have any symmetric laws, as in ICA."""
    p, n = samples.shape
    basis = A / np.linalg.norm(A, axis=0)
    basis = np.hstack([basis, null_space(basis.T)]) if A.shape[1] < n else basis
    if basis.shape != (n, n) or not np.isfinite(total := np.linalg.slogdet(basis)[1]):
        return np.inf
    for index, source in enumerate(np.abs(np.linalg.solve(basis, samples.T))):
        total += _entropy(source, FINEST)
        if index < A.shape[1]:
            # Stating a row of W precisely enough for its small entries, m − 1 of which any row can have.
            small = max(np.partition(source, p // 10)[p // 10], FINEST)
            total += (n - 1) / p * np.log1p(np.sqrt(source @ source / n) / (8 * small))
    return float(total / n)


def noise_length(samples: np.ndarray, atoms: int) -> float:
    """Of data that favours no direction once whitened, less what so many atoms would gain by chance."""
    if np.isnan(samples).any():
        samples = samples[:: 1 + len(samples) // EM_SAMPLES]
    counts = np.count_nonzero(~np.isnan(samples), axis=1)
    # Noise on a baseline could be tiled by atoms. Sparse data has its median at the origin.
    samples = samples - np.nanmedian(samples, axis=0)
    radii, volume = _whitened(samples) if counts.min() == samples.shape[1] else _whitened_with_gaps(samples)
    radii += FINEST
    spheres = counts / 2 * np.log(np.pi) - gammaln(counts / 2) + (counts - 1) * np.log(radii)
    spread = _entropy(radii / np.sqrt(counts), FINEST) + np.log(counts).mean() / 2
    # That is half a nat more for each entry of an atom, with each near copy of a sample.
    # Gaps lower an autocorrelation in proportion.
    copies = (near_copies(np.nan_to_num(samples.T)).mean() - 1) * (samples.shape[1] / counts.mean()) ** 4
    # The covariance gains too, by the parameters that it has beyond theirs (Akaike, 1974).
    chance = (atoms * copies / 2 - max((samples.shape[1] + 1) / 2 - atoms, 0)) / len(samples)
    return float((volume + spheres.mean() + spread) / counts.mean() - chance)


def _whitened(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """Their lengths, and the log of the volume lost. By Tyler's iteration, which no loud few decide."""
    (p, n), volume = samples.shape, 0.0
    for _ in range(3):
        directions = samples / (np.linalg.norm(samples, axis=1, keepdims=True) + FINEST)
        energies, U = np.linalg.eigh(directions.T @ directions * (n / p))
        spreads = np.sqrt(np.maximum(energies, 1e-15))
        samples, volume = samples @ (U / spreads), volume + np.log(spreads).sum()
    return np.linalg.norm(samples, axis=1), volume


def _whitened_with_gaps(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """The same on each sample's observed entries, by expectation maximisation (Frahm and Jaekel, 2010)."""
    (p, n), observed = samples.shape, ~np.isnan(samples)
    samples, pairs, shape = np.nan_to_num(samples), observed[:, None] & observed[:, :, None], np.eye(n)
    for _ in range(EM_STEPS):
        blocks = np.where(pairs, shape, np.eye(n))
        inverses = np.linalg.inv(blocks) * pairs
        duals = np.einsum("jab,jb->ja", inverses, samples)
        squares = np.abs(np.einsum("ja,ja->j", duals, samples)) + FINEST**2
        change = (duals.T * observed.sum(axis=1) / squares) @ duals - inverses.sum(axis=0)
        shape = shape + shape @ (change + change.T) @ shape / (2 * p) + 1e-12 * np.eye(n)
    return np.sqrt(squares), np.linalg.slogdet(blocks)[1].mean() / 2


def _choice(share: np.ndarray) -> np.ndarray:
    return entr(share) + entr(1 - share)


def _entropy(values: np.ndarray, least: float) -> float:
    """Of a symmetric law, from a histogram on a log scale. Magnitudes below `least` share one bin."""
    bins = (BINS_PER_OCTAVE * np.log2(np.maximum(np.abs(values), least) / least)).astype(int)
    shares = np.bincount(bins) / max(len(values), 1)
    edges = least * 2 ** (np.arange(1, len(shares) + 1) / BINS_PER_OCTAVE)
    return float(entr(shares).sum() + shares @ np.log(2 * np.diff(edges, prepend=0)))
