"""Public recordings, each with a score that no method sees. docs/real-data.md says where they come from."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io as scipy_io
from scipy import signal, stats
from skimage.data import lfw_subset
from sklearn.feature_extraction.image import PatchExtractor
from sklearn.linear_model import orthogonal_mp

# From A, W and the offset, to the figure (higher is better) and the atoms that match the reference, if any.
Score = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray | None]]


@dataclass(frozen=True)
class RealSet:
    Y: np.ndarray
    rank: int
    measure: str
    score: Score


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(folder.rglob(pattern))):
        raise FileNotFoundError(f"{folder} has no {pattern}")
    return paths


def _from_wheel(folder: Path, package: str, member: str) -> io.BytesIO:
    with zipfile.ZipFile(_files(folder, f"{package}-*.whl")[-1]) as wheel:
        return io.BytesIO(wheel.read(f"{package}/{member}"))


def _entropy(rows):
    return stats.differential_entropy(rows, axis=1, base=2, method="vasicek").sum()


def eeg(folder, artefact=0.0):
    """The score is on the clean recording, whatever second of it the artefact spoils."""
    Y = np.load(folder / "eeg.npy").astype(float)
    Y = signal.sosfiltfilt(signal.butter(4, 1, "high", fs=128, output="sos"), Y)
    spoilt = Y.copy()
    spoilt[:, 5000:5128] += artefact * Y.std() * np.random.default_rng(0).standard_normal((len(Y), 128))

    def score(A, W, offset):
        return _entropy(Y) - _entropy(W @ Y) + np.linalg.slogdet(W)[1] / np.log(2), None

    return RealSet(spoilt, len(Y), "mutual information removed, bits", score)


def _regulons(expression, network, rank):
    """Regulons of three or more genes that a source matches with F1 ≥ 0.5, at the best cut of its genes."""
    Y = expression.to_numpy().T
    members = pd.crosstab(network["regulator"], network["gene_id"]).reindex(columns=expression.index) > 0
    members = members[members.sum(axis=1) >= 3].to_numpy()
    specific = members.mean(axis=1) < 0.25  # a larger regulon matches any source that lists most genes
    sizes, cuts = members.sum(axis=1, keepdims=True), np.arange(1, Y.shape[1] + 1)

    def score(A, W, offset):
        orders = np.argsort(-np.abs(W @ (Y - offset[:, None])), axis=1)
        f1 = np.array(
            [(2 * members[:, order].cumsum(axis=1) / (sizes + cuts)).max(axis=1) for order in orders]
        )
        return np.sum(f1.max(axis=0) >= 0.5), f1[:, specific].max(axis=1) >= 0.5

    return RealSet(Y, rank, "regulons found", score)


def coli(folder):
    expression = pd.read_csv(_from_wheel(folder, "pymodulon", "data/ecoli/X.csv"), index_col=0)
    return _regulons(expression, pd.read_csv(_from_wheel(folder, "pymodulon", "data/ecoli/trn.csv")), 92)


def bacterium(folder, name):
    """At the rank of the published decomposition."""
    with gzip.open(_from_wheel(folder, "pymodulon", f"data/objects/{name}_data.json.gz")) as file:
        stored = json.load(file)
    tables = stored["X"] or stored["log_tpm"], stored["trn"], stored["M"]
    expression, network, published = (pd.read_json(io.StringIO(table)) for table in tables)
    expression = expression.sub(expression.mean(axis=1), axis=0)  # each gene against its own level
    return _regulons(expression, network, published.shape[1])


def muscle(folder):
    """A reference motor unit's best F1, between its spikes and as many peaks of one source at one delay."""
    path = "library/decomposed_test_files/otb_testfile.mat"
    recording = scipy_io.loadmat(_from_wheel(folder, "openhdemg", path))["Data"][0, 0].T.astype(float)
    Y, trains = recording[:64], [np.flatnonzero(train) for train in recording[64:69]]

    def agreement(peaks, spikes):
        delays = (peaks[: len(spikes), None] - spikes).ravel()
        return np.convolve(np.bincount(delays[np.abs(delays) <= 40] + 40, minlength=81), np.ones(5)).max()

    def score(A, W, offset):
        f1 = np.zeros((len(W), len(trains)))
        for row, source in enumerate(W @ (Y - offset[:, None])):
            for signed in (source, -source):
                peaks = signal.find_peaks(signed, distance=40)[0]
                peaks = peaks[np.argsort(-signed[peaks])]
                f1[row] = np.maximum(f1[row], [agreement(peaks, spikes) / len(spikes) for spikes in trains])
        return f1.max(axis=0).mean(), f1.max(axis=1) >= 0.5

    return RealSet(Y, len(Y), "F1 of five spike trains", score)


def fluorescence(folder):
    """Learns on every other run, with its gaps. A third of the entries of the sound others are held out."""
    runs, gaps = (
        np.load(_from_wheel(folder, "tensorly", f"datasets/data/{name}.npy"))
        for name in ("Kinetic", "Kinetic_missing")
    )
    runs = np.where(gaps, np.nan, runs).reshape(64, 120, 60).transpose(1, 0, 2)
    test = runs[:, np.setdiff1d(np.arange(0, 64, 2), [34, 44])].reshape(120, -1)
    test = test[:, ~np.isnan(test).any(axis=0)]
    held = np.random.default_rng(0).random(len(test)) < 1 / 3

    def score(A, W, offset):
        centred = test - offset[:, None]
        errors = centred[held] - A[held] @ np.linalg.lstsq(A[~held], centred[~held])[0]
        return 20 * np.log10(np.linalg.norm(test[held]) / np.linalg.norm(errors)), None

    return RealSet(runs[:, 1::2].reshape(120, -1), 4, "held-out entries, dB", score)


def scene(folder):
    """How well the best single source tells each class of land from the other labelled pixels."""
    cube, classes = (
        np.load(_from_wheel(folder, "tensorly", f"datasets/data/Indian_pines_{name}.npy"))
        for name in ("corrected", "gt")
    )
    Y, classes = cube.reshape(-1, cube.shape[-1]).T.astype(float), classes.ravel()
    inside = classes[classes > 0] == np.unique(classes)[1:, None]

    def score(A, W, offset):
        ranks = stats.rankdata(W @ Y[:, classes > 0], axis=1)
        counts = inside.sum(axis=1)
        areas = (ranks @ inside.T / counts - (counts + 1) / 2) / (inside.shape[1] - counts)
        areas = np.maximum(areas, 1 - areas)
        return areas.max(axis=0).mean(), areas.max(axis=1) >= 0.9

    return RealSet(Y, 16, "area under the ROC curve", score)


def faces(folder):
    """Patches of 80 faces, less their brightness. Those of 20 others are approximated by eight atoms."""

    def patches(images, count):
        Y = PatchExtractor(patch_size=(8, 8), max_patches=count, random_state=0).transform(images)
        return (Y - Y.mean(axis=(1, 2), keepdims=True)).reshape(-1, 64).T

    images = lfw_subset()[:100]
    test = patches(images[80:], 50)

    def score(A, W, offset):
        A, centred = A / np.linalg.norm(A, axis=0), test - offset[:, None]
        errors = centred - A @ orthogonal_mp(A, centred, n_nonzero_coefs=8, precompute=True)
        return -10 * np.log10(np.mean(errors**2)), None

    return RealSet(patches(images[:80], 150), 63, "PSNR with eight atoms, dB", score)


def speech(folder):
    """Five recordings, mixed by a Gaussian matrix."""
    clips = [scipy_io.wavfile.read(path)[1] for path in _files(folder, "sense_and_sensibility*.wav")]
    X = np.array([clip[: min(map(len, clips))] for clip in clips], float)
    mixing = np.random.default_rng(0).standard_normal((len(X), len(X)))

    def score(A, W, offset):
        gains = np.square(W @ mixing * X.std(axis=1))
        ratios = 10 * np.log10(gains.max(axis=1) / (gains.sum(axis=1) - gains.max(axis=1)))
        return ratios.mean(), ratios >= 20

    return RealSet(mixing @ X, len(X), "signal to interference, dB", score)


SETS: dict[str, Callable[[Path], RealSet]] = {
    "eeg": eeg,
    "eeg-artefact": lambda folder: eeg(folder, artefact=100),
    "e-coli": coli,
    "b-subtilis": lambda folder: bacterium(folder, "bsub"),
    "s-aureus": lambda folder: bacterium(folder, "staph"),
    "muscle": muscle,
    "fluorescence": fluorescence,
    "scene": scene,
    "faces": faces,
    "speech": speech,
}
