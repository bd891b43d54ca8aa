"""The first look at a complete Y, which `auto` and the search for an offset share."""

from copy import copy
from functools import cached_property

import numpy as np

from erspud.methods.independence.likelihood import Independent, independent_components
from erspud.methods.subspace import Subspace
from erspud.methods.volume.search import Search

# A source's mean as a share of its mean size, and its squared mean as a share of its mean square.
ONE_SIGNED, CONSTANT = 0.7, 0.85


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
        S = self.search.W @ self.subspace.reduced[:, :: 1 + self.subspace.reduced.shape[1] // 10_000]
        S /= np.abs(S).max(axis=1, keepdims=True) + 1e-300
        means, gram = S.mean(axis=1), S @ S.T / S.shape[1]
        one_signed = np.abs(means) > ONE_SIGNED * np.abs(S).mean(axis=1)
        if one_signed.sum() < 2 or (means**2 > CONSTANT * np.diag(gram)).any():
            return False
        return bool(means @ np.linalg.lstsq(gram, means)[0] > 0.5)

    @cached_property
    def independent(self) -> Independent | None:
        """From that attempt; None for a single direction, a cone, or a Y that loses rank once centred."""
        if self.subspace.rank < 2 or self.is_cone:
            return None
        return independent_components(self.subspace.reduced, self.search.W)
