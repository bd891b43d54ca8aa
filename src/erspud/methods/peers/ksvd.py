"""K-SVD (Aharon, Elad and Bruckstein, 2006): code by greedy selection, then refit each atom in turn."""

import numpy as np

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_samples
from erspud.methods.synthesis.coding import sparse_codes

# Two atoms closer than this cosine are one, and the second is put to better use.
DUPLICATE = 0.99
# So is an unused atom, and every few sweeps one that explains less than this share of the average.
IDLE = 0.3
REVIEW_EVERY = 10
EXACT = 1e-10


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    *,
    atoms: int,
    k: int | None,
    iterations: int,
    whiten: bool,
) -> Factors:
    """`k` is the most nonzeros in a column. By default it rises from 1 to Y's rank / 3, until Y fits."""
    most = 0

    def learn(Z: np.ndarray) -> np.ndarray:
        nonlocal most
        D = random_samples(rng, Z, atoms)
        for most in [k] if k else range(1, max(2, len(Z) // 3 + 1)):
            for sweep in range(1, iterations + 1):
                review = sweep % REVIEW_EVERY == 0 and sweep < iterations
                if _sweep(D, Z, most, IDLE if review else 0) <= EXACT * np.linalg.norm(Z):
                    return D
        return D

    def code(D: np.ndarray, Z: np.ndarray) -> np.ndarray:
        return sparse_codes(D, Z, most)

    if whiten:
        return on_whitened(Y, learn, code)
    D = learn(Y)
    return Factors.from_dictionary(Y, D, code(D, Y) if atoms > len(Y) else None)


def _sweep(D: np.ndarray, Y: np.ndarray, most: int, idle_share: float) -> float:
    """Code Y, update D in place, and return the norm of the residual."""
    X = sparse_codes(D, Y, most)
    residual = np.ascontiguousarray((Y - D @ X).T)
    energy = np.einsum("ij,ij->i", X, X)
    idle = energy <= idle_share * energy.mean()
    for atom, row in enumerate(X):
        users = np.flatnonzero(row)
        overlap = np.abs(D[:, atom] @ D[:, :atom]).max(initial=0)
        if idle[atom] or overlap > DUPLICATE:
            worst = np.einsum("ij,ij->i", residual, residual).argmax()
            if residual[worst].any():
                D[:, atom] = Y[:, worst] / np.linalg.norm(Y[:, worst])
                residual[worst] = 0
            continue
        E = residual[users] + np.outer(row[users], D[:, atom])
        # One power step from the current row stands in for the SVD (Rubinstein et al., 2008).
        direction = E.T @ row[users]
        D[:, atom] = direction / np.linalg.norm(direction)
        residual[users] = E - np.outer(E @ D[:, atom], D[:, atom])
    return float(np.linalg.norm(residual))
