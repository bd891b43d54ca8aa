"""The first look at a complete Y, which `auto` and the search for an offset share."""

from copy import copy
from functools import cached_property

import numpy as np

from erspud.methods.cone import enclosing_cone
from erspud.methods.independence.likelihood import independent_components
from erspud.methods.subspace import Subspace
from erspud.methods.volume.search import Search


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
        """`volume`, after one attempt; with few samples, after passing messages too, if Y proves clean."""
        search = Search(self.subspace.reduced, self._rng, self._threads)
        search.attempt()
        if not search.few_samples or search.passed_messages:
            return search
        further = copy(search)
        further.attempt()
        # Under damage it would be so strong a rival to `synthesis` that a later, right answer seemed no gain.
        return further if further.exact or further.short_of_samples else search

    @cached_property
    def cone(self) -> np.ndarray | None:
        """The unmixing matrix of shares of a whole, as in mixtures of spectra; None for other data."""
        return enclosing_cone(self.subspace)

    @cached_property
    def independent(self) -> np.ndarray | None:
        """That of independent components; None for one direction, or if a source is constant."""
        if self.subspace.rank < 2:
            return None
        return independent_components(self.subspace.reduced, self.search.W)
