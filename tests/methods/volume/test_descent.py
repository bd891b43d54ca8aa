import numpy as np
import pytest
from scipy.linalg import expm

import erspud
from erspud.methods.volume.descent import Objective, descend
from erspud.methods.volume.frame import plain_frame


@pytest.fixture
def frame():
    return plain_frame(erspud.sample(6, 0.3, 500)[2])


@pytest.mark.parametrize("concave", [False, True])
def test_gradient_matches_finite_differences(frame, concave):
    rng = np.random.default_rng(0)
    objective = Objective(frame.Z, rng.standard_normal((6, 6)), 0.3, concave)
    W, D = objective.start.W, 2e-3 * rng.standard_normal((6, 6))
    ahead, behind = (objective.at((expm(sign * D) @ W).astype(np.float32)).value for sign in (1, -1))
    assert (ahead - behind) / 2 == pytest.approx(np.vdot(objective.start.gradient, D), rel=0.02)


def test_descent_from_a_random_start_nears_the_atoms(frame):
    A = erspud.sample(6, 0.3, 500)[0]
    W = descend(frame.Z, np.random.default_rng(0).standard_normal((6, 6)), 0.1, False, 1e-3, 200)
    assert erspud.relative_error(np.linalg.inv(W @ frame.forward), A) < 0.03
