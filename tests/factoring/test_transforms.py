import numpy as np
import pytest
from scipy.fft import idct

from erspud import InputError, recover, relative_error, sample
from erspud.factoring.transforms import find_offset, prepare


def test_no_options_leave_the_matrix_alone():
    Y = np.ones((2, 5), np.float32)
    assert prepare(Y) is Y


def test_an_unknown_transform_is_refused():
    with pytest.raises(InputError, match="did you mean 'dct'"):
        prepare(np.ones((2, 5)), transform="DCT2")


@pytest.mark.parametrize(
    ("n", "m", "theta", "values", "size"),
    [(10, 10, 0.2, "gaussian", 1), (20, 20, 0.2, "rademacher", 1), (15, 6, 0.3, "skewed", 1e4)],
)
@pytest.mark.parametrize("positive", [False, True])
def test_the_offset_of_exact_data_is_exact(n, m, theta, values, size, positive):
    A, X, _ = sample(n, theta, 500, m, values, seed=1)
    X, b = np.abs(X) if positive else X, size * np.random.default_rng(0).normal(size=n)
    Y = A @ X + b[:, None]
    assert np.abs(Y.mean(axis=1) - b).max() > 1e-3
    np.testing.assert_allclose(prepare(Y, offset=True), A @ X, atol=1e-10)


def test_the_offset_of_noisy_data_is_within_the_noise():
    A, X, _ = sample(10, 0.2, 1000, dictionary="orthogonal")
    Y = A @ np.abs(X) + 5 + 0.01 * np.random.default_rng(0).normal(size=X.shape)
    np.testing.assert_allclose(find_offset(Y), 5, atol=0.005)


def test_a_long_recording_is_exact_even_with_a_source_that_is_rarely_active():
    A, X, _ = sample(5, 0.2, 50_000, m=4)
    rare = X * (np.arange(4)[:, None] > 0)
    rare[0, 7] = 1
    for sources in (X, rare):
        np.testing.assert_allclose(find_offset(A @ sources + 2), 2, atol=1e-12)


def test_a_constant_matrix_is_all_offset():
    assert not prepare(np.full((3, 20), 0.1), offset=True).any()


@pytest.mark.parametrize("method", ["auto", "single-column"])
def test_any_method_is_exact_behind_an_offset(method):
    A, _, Y = sample(8, 0.15, 300)
    result = recover(Y + 7, method, threads=1, offset=True)
    assert result.status == "exact"
    assert relative_error(result.A, A) < 1e-10
    np.testing.assert_allclose(result.A @ result.X + result.offset[:, None], Y + 7, atol=1e-10)


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize("transform", ["diff", "dct"])
def test_sources_come_back_in_the_original_domain(transform, offset):
    A, X, _ = sample(6, 0.15, 400)
    S = X.cumsum(axis=1) if transform == "diff" else idct(X, norm="ortho")
    result = recover(A @ S + 3 * offset, threads=1, offset=offset, transform=transform)
    assert result.status == "exact"
    assert relative_error(result.A, A) < 1e-10
    assert relative_error(result.X.T, (S - offset * S.mean(axis=1, keepdims=True)).T) < 1e-10
