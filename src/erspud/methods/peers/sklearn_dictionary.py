"""scikit-learn's dictionary learning: alternate between the lasso and the atoms."""

import warnings

import numpy as np
from sklearn.decomposition import DictionaryLearning, sparse_encode
from sklearn.exceptions import ConvergenceWarning

from erspud.methods.outputs import Factors
from erspud.methods.peers.whitened import on_whitened, random_samples


def run(
    Y: np.ndarray,
    rng: np.random.Generator,
    threads: int,
    *,
    atoms: int,
    penalty: float,
    iterations: int,
    tolerance: float,
) -> Factors:
    """`penalty` weighs the ℓ1 term, relative to the typical length of a whitened sample.

    With r times as many atoms as features, the penalty is r times lower.
    """
    n = len(Y)
    weight = penalty * np.sqrt(n) / (atoms / n)

    def learn(Z: np.ndarray) -> np.ndarray:
        model = DictionaryLearning(
            atoms,
            alpha=weight,
            max_iter=iterations,
            tol=tolerance,
            fit_algorithm="cd",
            # Its own start, from an SVD, leaves the atoms beyond the first n at zero.
            dict_init=random_samples(rng, Z, atoms).T if atoms > n else None,
            code_init=np.zeros((Z.shape[1], atoms)) if atoms > n else None,
            random_state=int(rng.integers(2**31)),
        )
        return model.fit(Z.T).components_.T

    def code(D: np.ndarray, Z: np.ndarray) -> np.ndarray:
        return sparse_encode(Z.T, D.T, algorithm="lasso_cd", alpha=weight).T

    # The scorer judges an unconverged answer like any other.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return on_whitened(Y, learn, code)
