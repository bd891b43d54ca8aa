"""The first look at a complete Y, which `auto` and the search for an offset share."""

from copy import copy
from functools import cached_property

import numpy as np

from erspud.methods.independence.likelihood import independent_components
from erspud.methods.subspace import Subspace
from erspud.methods.volume.search import Search

# A source's mean as a share of its mean size: where it is plainly one-signed, and the least in a cone.
ONE_SIGNED, LEANING = 0.85, 0.45
# Its squared mean as a share of its mean square, and its skewness towards its mean.
CONSTANT, SKEWED = 0.85, 0.25
# The shape of a cone shows in so many samples.
CONE_SAMPLES, CONE_SAMPLES_PER_SOURCE = 1500, 20


class Opening:
    """Each part is computed when it is first asked for, on `subspace.reduced`."""

    def __init__(self, subspace: Subspace, rng: np.random.Generator, threads: int) -> None:
        self.subspace, self._rng, self._threads = subspace, rng, threads

    def within_subspace(self) -> "Opening":
        """The same work, for the reduced Y itself."""
        inner = copy(self)
        inner.subspace = Subspace(self.subspace.rank, self.subspace.how, self.subspace.reduced)
        return inner

    @cached_property
    def search(self) -> Search:
        """`volume`, after one attempt."""
        search = Search(self.subspace.reduced, self._rng, self._threads)
        search.attempt()
        return search

    @cached_property
    def is_cone(self) -> bool:
        """Whether the samples fill a cone from the origin, as mixtures of spectra do.

        Such sources are one-signed, come down to zero and nearly sum to a constant. They are far from
        independent, and centring would lose the apex. A baseline leaves one source nearly constant instead.
        """
        Y = self.subspace.reduced
        step = max(Y.shape[1] // max(CONE_SAMPLES, CONE_SAMPLES_PER_SOURCE * len(Y)), 1)
        Y = Y[:, ::step] / (np.abs(Y[:, ::step]).max(axis=1, keepdims=True) + 1e-300)
        if len(Y) < 2 or np.linalg.matrix_rank(Y) < len(Y):
            return False
        # In a cone, some combination of the features is positive throughout, and nearly constant.
        total = np.linalg.lstsq(Y.T, np.ones(Y.shape[1]))[0] @ Y
        if total.mean() < 0.5:
            return False
        search = Search(Y, np.random.default_rng(0), self._threads)
        search.attempt()
        S = search.W @ Y
        means = S.mean(axis=1)
        signs = np.abs(means) / np.abs(S).mean(axis=1)
        skews = np.sign(means) * np.mean((S - means[:, None]) ** 3, axis=1) / (S.std(axis=1) ** 3 + 1e-300)
        # The more materials, the less a cut into the cone leaves of each one's sign.
        least = LEANING / 2 if skews.min() > 1.5 * SKEWED else LEANING
        if signs.min() < least or (means**2 > CONSTANT * np.mean(S**2, axis=1)).any():
            return False
        # Where few samples are pure, the search cuts into the cone, and only the tails show its direction.
        unclear = signs < ONE_SIGNED
        return bool(not unclear.any() or (np.median(skews) > SKEWED and skews[unclear].min() > -2 * SKEWED))

    @cached_property
    def independent(self) -> np.ndarray | None:
        """Their unmixing matrix; None for a single direction, a cone, or a Y that loses rank once centred."""
        if self.subspace.rank < 2 or self.is_cone:
            return None
        return independent_components(self.subspace.reduced, self.search.W)
