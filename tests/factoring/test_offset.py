import logging

import numpy as np
import pytest
from scipy import signal
from scipy.fft import idct

from erspud import ERSpUD, recover, relative_error, sample
from erspud.factoring import offset
from erspud.factoring.transforms import find_offset
from erspud.methods.opening import Opening
from erspud.methods.subspace import find_subspace


def baseline(n, size=1.0):
    return size * np.random.default_rng(0).standard_normal((n, 1))


def scene(seed, concentration, shading, noise):
    rng = np.random.default_rng(seed)
    X = rng.dirichlet([concentration] * 4, 1500).T * rng.uniform(1 - shading, 1 + shading, 1500)
    Y = np.abs(rng.standard_normal((40, 4)).cumsum(axis=0)) @ X
    return Y + noise * Y.std() * rng.standard_normal(Y.shape)


def recording(seed):
    rng = np.random.default_rng(seed)
    X = signal.lfilter([1], [1, -0.5], rng.laplace(size=(10, 4000)))
    return rng.standard_normal((10, 10)) @ X


@pytest.mark.parametrize(
    "model", [{}, {"noise": 0.05}, {"outliers": 0.01}, {"masked": 0.2}, {"m": 16}, {"m": 5}], ids=str
)
@pytest.mark.parametrize("values", ["gaussian", "rademacher", "one-signed"])
def test_sparse_data_about_the_origin_has_none(model, values):
    law = (lambda rng, size: np.abs(rng.standard_normal(size))) if values == "one-signed" else values
    for seed in range(3):
        Y = sample(10, 0.15, 800, values=law, seed=seed, **model)[2]
        assert find_offset(Y, rank=model.get("m"), unasked=True) is None


def test_counts_and_recordings_about_zero_have_none():
    for seed in range(3):
        A, X, _ = sample(8, 0.2, 1000, seed=seed)
        assert find_offset(np.random.default_rng(seed).poisson(np.abs(A) @ np.abs(X)), unasked=True) is None
        assert find_offset(recording(seed), unasked=True) is None


def test_clean_data_pays_nothing(monkeypatch):
    Y = sample(12, 0.2, 500)[2]
    monkeypatch.delattr(offset, "_from_the_mean")
    monkeypatch.delattr(Opening, "independent")
    result = recover(Y, threads=1)
    assert result.offset is None
    np.testing.assert_array_equal(result.A, recover(Y, threads=1, offset=False).A)


@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
@pytest.mark.parametrize(("m", "rank"), [(12, None), (6, None), (6, 6)])
def test_a_baseline_is_found_exactly(size, m, rank):
    A, _, Y = sample(12, 0.2, 600, m=m)
    result = recover(Y + baseline(12, size), threads=1, rank=rank)
    assert (result.status, result.rank) == ("exact", m)
    assert relative_error(result.A, A) < 1e-9
    np.testing.assert_allclose(result.offset, baseline(12, size)[:, 0], atol=1e-9, rtol=0)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_centring_of_one_signed_sources_is_undone(noise):
    A, X, _ = sample(10, 0.2, 800)
    Y = A @ np.abs(X)
    Y += noise * Y.std() * np.random.default_rng(0).standard_normal(Y.shape)
    result = recover(Y - Y.mean(axis=1, keepdims=True), threads=1)
    assert relative_error(result.A, A) < 1e-10 + noise
    np.testing.assert_allclose(result.offset, -Y.mean(axis=1), atol=1e-10 + noise * Y.std())


@pytest.mark.parametrize(("model", "rank"), [({"m": 30}, None), ({"m": 30}, 30), ({"masked": 0.2}, None)])
def test_a_baseline_off_the_square_model(model, rank):
    A, _, Y = sample(16, None, 1500, k=3, **model)
    result = recover(Y + baseline(16, 3), threads=1, rank=rank)
    assert result.status == "exact"
    assert relative_error(result.A, A) < 1e-8


@pytest.mark.parametrize("rank", [None, 3, 4, 6])
@pytest.mark.parametrize(("shading", "noise"), [(0, 0.003), (0.5, 0.01)])
@pytest.mark.parametrize("concentration", [0.2, 1])
def test_a_scene_is_not_centred(concentration, shading, noise, rank):
    assert find_offset(scene(0, concentration, shading, noise), rank=rank, unasked=True) is None


def test_a_scene_with_gaps_or_no_noise_is_not_centred():
    Y = scene(1, 0.3, 0, 0)
    assert find_offset(Y, unasked=True) is None
    assert (
        find_offset(np.where(np.random.default_rng(0).random(Y.shape) < 0.2, np.nan, Y), unasked=True) is None
    )


def test_a_recording_is_centred_and_cut_to_its_principal_directions():
    Y = recording(0) + baseline(10, 50)
    assert Opening(find_subspace(Y), np.random.default_rng(0), 1).cone is None
    result = recover(Y, threads=1, rank=6)
    np.testing.assert_allclose(result.offset, Y.mean(axis=1))
    U = np.linalg.eigh(np.cov(Y))[1][:, -6:]
    np.testing.assert_allclose(U @ U.T @ result.A, result.A, atol=1e-8)


def test_under_dct_only_an_offset_that_would_add_an_atom_is_removed():
    for m in (10, 5):
        A, X, _ = sample(10, 0.15, 400, m=m)
        result = recover(A @ idct(X, norm="ortho") + baseline(10), threads=1, transform="dct")
        assert (result.status, result.rank, result.offset is not None) == ("exact", m, m < 10)


def test_the_rank_is_announced_at_once_and_again_if_it_changes(caplog):
    Y = sample(12, 0.2, 400, m=5)[2]
    with caplog.at_level(logging.INFO, "erspud"):
        result = recover(Y + baseline(12), threads=1)
    headlines = [record.args[0] for record in caplog.records if getattr(record, "headline", False)]
    assert (headlines, caplog.records[0].headline) == ([6, 5], True)
    assert result.to_xarray().attrs["rank_reason"] == result.rank_reason == "the rest is zero"


def test_the_transformer_finds_it_too():
    Y = sample(8, 0.2, 400)[2]
    np.testing.assert_allclose(ERSpUD(threads=1).fit(Y.T + 2).offset_, 2)
    assert not ERSpUD(threads=1, offset=False).fit(Y.T + 2).offset_.any()


def test_an_experiment_can_leave_it_to_the_data(tmp_path):
    from erspud.experiment.planning.settings import Data
    from erspud.experiment.userfiles.files import UserFiles

    Y, files = sample(8, 0.2, 400)[2], UserFiles(tmp_path)
    assert (Data(path="y.npy").offset, Data(path="y.npy", offset="auto").offset) == (False, "auto")
    assert Data(path="y.npy", offset=True).offset is True
    for size in (0, 2):
        np.save(tmp_path / f"{size}.npy", Y + size)
        np.testing.assert_allclose(
            files.data(files.add_matrix(f"{size}.npy", {"offset": "auto"})), Y, atol=1e-10
        )
