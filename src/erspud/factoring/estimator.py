"""`ERSpUD`: recovery as a scikit-learn transformer, with samples in rows."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from erspud.factoring.recovery import recover
from erspud.methods.table import METHODS

_MISSING = {"ensure_all_finite": "allow-nan"}


class ERSpUD(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn a dictionary in which the samples are sparse, exactly where the data allow. NaN is missing.

    Parameters
    ----------
    method
        Any method that `erspud.recover` takes.
    n_components
        The number of atoms, which may exceed the number of features, or the share of the variance that
        they should hold. By default it is estimated.
    offset
        Whether each feature has a constant added to it. With "auto", the data decides.
    options
        The method's options.
    random_state
        An integer gives the same result as that `seed` of `erspud.recover`.
    threads
        How many to use; by default every core.

    Attributes
    ----------
    components_ : (n_components_, n_features_in_)
        The atoms, of unit length: `A.T`.
    unmixing_ : (n_components_, n_features_in_)
        `W`, the pseudo-inverse of `A`.
    offset_ : (n_features_in_,)
        Zero if none was found or asked for.
    status_, reason_
        "exact", "approximate", "partial" or "failed", and why. "partial" means that only some atoms are
        trusted. A failed fit gives a `ConvergenceWarning`.
    diagnostics_
        Arrays with one value for each atom.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        n_components: int | float | None = None,
        offset: bool | Literal["auto"] = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.offset = offset
        self.options = options
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from X, of shape (samples, features). `y` is ignored."""
        X = validate_data(
            self, X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_min_samples=2, **_MISSING
        )
        state = self.random_state
        seed = int(state) if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        options = {"rank": self.n_components, **(self.options or {})}
        result = recover(X.T, self.method, seed, self.threads, offset=self.offset, **options)
        self._encoder = result.encoder
        self.components_ = result.A.T
        self.unmixing_ = result.W
        self.offset_ = np.zeros(X.shape[1]) if result.offset is None else result.offset
        self.n_components_ = self._n_features_out = result.rank
        self.status_, self.reason_, self.diagnostics_ = result.status, result.reason, result.diagnostics
        if result.status == "failed":
            warnings.warn(
                f"no sparse dictionary was found: {result.reason}", ConvergenceWarning, stacklevel=2
            )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The sparse codes, (samples, n_components_), as `Recovery.encode` gives them."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False, **_MISSING)
        samples = X.toarray() if sparse.issparse(X) else X
        return self._encoder((samples - self.offset_).T, self.threads)[0].T

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The samples that the codes X, of shape (samples, n_components_), stand for."""
        check_is_fitted(self)
        return check_array(X, accept_sparse="csr") @ self.components_ + self.offset_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.method in METHODS and METHODS[self.method].adaptive
        return tags
