from pathlib import Path

import numpy as np
import pytest
from scipy.fft import dctn, idctn
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

from erspud.applications.catalogue import CREDITS, LARGEST_CROP
from erspud.applications.dictionaries import LEARNERS, dct_atoms, learn_by_method, training_patches
from erspud.applications.photographs import crop
from erspud.applications.restoration import compress, denoise, inpaint, psnr
from erspud.applications.separation import separate
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.model.sampling import choose_a

NAMES = ["brick", "camera", "coffee"]


@pytest.mark.parametrize("name", CREDITS)
def test_each_photograph_is_bundled_large_enough_and_under_the_licence_credited(name):
    assert any(path.name.startswith(name) for path in Path(data.__file__).parent.iterdir())
    assert CREDITS[name].rpartition(", ")[2] in " ".join(getattr(data, name).__doc__.split())
    assert crop(name, LARGEST_CROP).shape == (LARGEST_CROP, LARGEST_CROP)


def test_compression_by_the_dct_keeps_the_largest_coefficients():
    picture = crop("coffee", 32)
    blocks = dctn(picture.reshape(4, 8, 4, 8).swapaxes(1, 2), axes=(2, 3), norm="ortho").reshape(16, 64)
    smallest = 1 + np.abs(blocks[:, 1:]).argsort(axis=1)[:, :-5]
    np.put_along_axis(blocks, smallest, 0, axis=1)
    expected = idctn(blocks.reshape(4, 4, 8, 8), axes=(2, 3), norm="ortho").swapaxes(1, 2).reshape(32, 32)
    np.testing.assert_allclose(compress(dct_atoms(), picture, 5, None)[1], expected, atol=1e-12)


@pytest.mark.parametrize(("task", "level", "gain"), [(denoise, 20, 5), (inpaint, 50, 10)])
def test_restoring_beats_the_damaged_picture(task, level, gain):
    picture = crop("camera", 64)
    damaged, restored = task(dct_atoms(), picture, level, np.random.default_rng(0))
    assert psnr(restored, picture) > psnr(damaged, picture) + gain
    assert psnr(restored, picture) == pytest.approx(peak_signal_noise_ratio(picture, restored.clip(0, 1)))


@pytest.mark.parametrize("learner", ["SPAMS", "synthesis"])
def test_a_redundant_dictionary_compresses_another_photograph_better_than_the_dct(learner):
    Y, picture = training_patches(["astronaut", "rocket"], 3000, 0), crop("camera", 128)
    if learner in LEARNERS:
        D = LEARNERS[learner](Y, 100, 0, batches=30)
    else:
        D = learn_by_method(Y, lambda Z: run_method(learner, Z, np.random.default_rng(0), rank=100, k=4))
    assert D.shape == (64, 100)
    learned, fixed = (psnr(compress(each, picture, 3, None)[1], picture) for each in (D, dct_atoms()))
    assert learned > fixed + 1


def test_the_true_mixing_matrix_gives_back_the_sources():
    A = choose_a(3, 3, "gaussian", 0, 0)[:, ::-1] * [2, -1, 5]
    result = separate(NAMES, 32, 0, 0, 0, lambda Y: Factors.from_dictionary(Y, A))
    assert result.error < 1e-12
    np.testing.assert_allclose(result.separated, result.sources, atol=1e-10)


def test_a_failed_separation_counts_in_full():
    assert separate(NAMES, 32, 0, 0, 0, lambda Y: Factors.failed(Y, "gave up")).error == pytest.approx(1)


def test_volume_separates_photographs_better_than_fastica():
    volume, fastica = (
        separate(
            NAMES, 96, 0, 0, 0, lambda Y, name=name: run_method(name, Y, np.random.default_rng(0), rank=3)
        )
        for name in ("volume", "fastica")
    )
    assert volume.error < fastica.error / 2
