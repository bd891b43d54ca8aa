import numpy as np
import pytest
from scipy.linalg import null_space

from erspud.methods.evidence import zero_sets


@pytest.mark.parametrize("density", [0.1, 0.8])
@pytest.mark.parametrize("threads", [1, 2])
def test_matches_a_direct_least_squares_solve(density, threads, monkeypatch):
    monkeypatch.setattr(zero_sets, "THREADED_WORK", 0)
    rng = np.random.default_rng(0)
    m, p = 11, 403
    Z = np.linalg.qr(rng.standard_normal((p, m)))[0].T
    supports, R = rng.random((5, p)) < density, rng.standard_normal((5, m))
    targets = (rng.standard_normal((5, p)) * ~supports).astype(np.float32)

    V = zero_sets.ZeroSets(Z, threads).solve(supports, targets, R, 1e-6)

    for v, zeros, target, r in zip(V, ~supports, targets, R, strict=True):
        free = null_space(r[None])
        expected = free @ np.linalg.lstsq(Z[:, zeros].T @ free, target[zeros])[0]
        np.testing.assert_allclose(v, expected, atol=1e-4)
