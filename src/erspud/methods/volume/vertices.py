"""Find a sparse row that no ℓ1 criterion favours, by passing hyperplanes through random sets of samples.

Any m − 1 samples fix a row that is zero on them. If further samples are zeros of it, that is no accident.
The chance of such a draw falls exponentially with m, so this serves only small problems.
"""

import numpy as np

BATCH = 2000
ZERO = 1e-10  # relative to the row's root mean square


def sparser_row(
    Y: np.ndarray, W: np.ndarray, row: int, draws: int, rng: np.random.Generator
) -> np.ndarray | None:
    """A row with 2 m zeros or more that can take the place of W[row], if one turns up."""
    m, p = Y.shape
    S = W @ Y
    S /= np.sqrt(np.mean(S**2, axis=1, keepdims=True))
    target, others = S[row], np.delete(S, row, axis=0)
    # The entries that are small in the present row are the likelier zeros.
    sizes = (np.abs(target) + 0.3) ** 2
    for _ in range(draws // BATCH):
        chosen = np.argpartition(sizes * rng.standard_exponential((BATCH, p)), m - 1, axis=1)[:, : m - 1]
        systems = others.T[chosen]
        systems[np.abs(np.linalg.det(systems)) < 1e-9] = np.eye(m - 1)
        shares = np.linalg.solve(systems, target[chosen][..., None])[..., 0]
        zeros = np.count_nonzero(np.abs(target - shares @ others) < ZERO, axis=1)
        if zeros.max() >= 2 * m:
            return np.linalg.lstsq(Y.T, target - shares[zeros.argmax()] @ others)[0]
    return None
