"""`erspud.recover`: factor one matrix, and say how far the answer can be trusted."""

import json
import logging
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from erspud.errors import InputError
from erspud.factoring.mne_export import to_ica
from erspud.factoring.offset import Offset, locate, refine
from erspud.factoring.transforms import find_offset, prepare, sources
from erspud.matrices.arrays import MAX_ENTRIES, as_matrix, check_samples
from erspud.methods.greedy import greedy
from erspud.methods.opening import Opening
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.methods.status import DIAGNOSTICS, Status, assess
from erspud.methods.subspace import count_for_share, describe_share, find_subspace
from erspud.methods.synthesis.encoder import Encoder
from erspud.methods.table import SynthesisOptions, check_capable, check_installed, resolve_method
from erspud.model.seeds import method_stream
from erspud.threads import library_threads, thread_count

log = logging.getLogger("erspud")

# Time grows as the cube of this: at the limit, with the samples that it needs, a run takes hours.
MAX_DIMENSION = 5000


@dataclass(frozen=True, eq=False)
class Recovery:
    """Y ≈ A X + offset, missing entries and outliers aside. A failed result may lack atoms."""

    A: np.ndarray = field(repr=False)  # (n, atoms), unit columns, the atom with the most energy first
    X: np.ndarray = field(repr=False)  # (atoms, p), in the original domain even after a transform
    W: np.ndarray = field(repr=False)  # (atoms, n), a left inverse of A, or else its pseudo-inverse
    outliers: np.ndarray = field(repr=False)  # (n, p) bool: the entries that were set aside
    status: Status
    reason: str
    rank_reason: str  # how the number of atoms was chosen
    diagnostics: dict[str, np.ndarray] = field(repr=False)  # one value an atom, after any transform
    offset: np.ndarray | None = field(repr=False)  # (n,), if one was found or asked for
    settings: dict[str, Any]  # method, seed, transform and the method's options
    coords: xr.Coordinates = field(repr=False)  # the labels of the input
    encoder: Encoder = field(repr=False)

    @property
    def rank(self) -> int:
        """The number of atoms."""
        return self.A.shape[1]

    def encode(self, Y: Any, threads: int | None = None) -> np.ndarray:
        """The codes of new samples under the same atoms, offset and transform.

        They are sparse as X is, and as dense as X where the recovery found no zeros.

        Parameters
        ----------
        Y : (n, q) or (n,)
            One sample in each column, with the features in the same order. NaN or masked entries are missing.
        threads
            How many to use; by default every core that this process may use.

        Returns
        -------
        X : (atoms, q) or (atoms,)
        """
        if np.ndim(Y) == 1:
            return self.encode(
                Y.to_frame() if hasattr(Y, "to_frame") else np.asanyarray(Y)[:, None], threads
            )[:, 0]
        matrix = as_matrix(Y, every_feature=False)
        if len(matrix) != len(self.A):
            raise InputError(
                f"Y has {len(matrix):,} features and the atoms {len(self.A):,}; samples go in columns"
            )
        labels = [each["feature"].to_numpy() for each in (matrix.coords, self.coords) if "feature" in each]
        if len(labels) == 2 and not np.array_equal(labels[0], labels[1]):
            raise InputError("the features of Y have other labels than the atoms', or another order")
        data, transform = np.asarray(matrix, dtype=float), self.settings["transform"]
        prepared = prepare(data, self.offset, transform)
        X = self.encoder(prepared, threads)[0]
        return sources(data, Factors(self.A, X, self.W), transform, self.offset) if transform else X

    def to_mne(self, info: Any, picks: Any = None, units: str | dict[str, str] | None = None) -> Any:
        """The atoms as an `mne.preprocessing.ICA`, which MNE can plot, apply and save.

        Parameters
        ----------
        info
            The `mne.Info` of the recording that Y came from.
        picks, units
            As given to `raw.get_data` for Y. Without `picks`, the channels are told from the features'
            labels or their number. Without `units`, Y is in MNE's own, such as volts.
        """
        return to_ica(self, info, picks, units)

    def to_xarray(self) -> xr.Dataset:
        """The factors and diagnostics under the input's labels, ready for `to_netcdf`."""
        variables: dict[str, Any] = {
            "A": (("feature", "atom"), self.A, {"description": "dictionary, with unit columns"}),
            "X": (("atom", "sample"), self.X, {"description": "coefficients"}),
            "W": (("atom", "feature"), self.W, {"description": "unmixing matrix"}),
        }
        if self.outliers.any():
            variables["outliers"] = (
                ("feature", "sample"),
                self.outliers,
                {"description": "entries set aside"},
            )
        if self.offset is not None:
            variables["offset"] = ("feature", self.offset, {"description": "b in Y = A X + b"})
        for name, values in self.diagnostics.items():
            variables[name] = ("atom", values, {"description": DIAGNOSTICS[name]})
        # A label of the input may have the name of one of these variables.
        taken = {*variables, "atom"}
        coords = {
            f"input_{key}" if key in taken else key: coord.variable for key, coord in self.coords.items()
        }
        attrs = {
            "status": self.status,
            "reason": self.reason,
            "rank": self.rank,
            "rank_reason": self.rank_reason,
            "method": self.settings["method"],
            "settings": json.dumps(self.settings),
            "format_version": 1,
            "erspud_version": version("erspud"),
        }
        return xr.Dataset(variables, coords, attrs)


def recover(
    Y: Any,
    method: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    *,
    offset: bool | Literal["auto"] = "auto",
    transform: str | None = None,
    **options: Any,
) -> Recovery:
    """Find A and a sparse X with Y = A X.

    Parameters
    ----------
    Y : (n, p)
        One sample in each column: an array, a scipy.sparse matrix, a DataFrame or a DataArray.
        NaN or masked entries are missing.
    method
        A method's name. `options` are its options, such as `rank`: the number of atoms, which may
        exceed the number of features, and is otherwise estimated.
    seed
        Fixes the method's random choices.
    threads
        How many to use; by default every core that this process may use.
    offset
        Whether Y has a constant added to each feature. With "auto", the data decides.
    transform
        "diff" or "dct", if the sources are sparse only after that transform along the samples.

    Returns
    -------
    Recovery
        Its `status` is "exact", "approximate", "partial" or "failed", and `reason` says why.
    """
    _, checked = resolve_method(method, options)
    check_installed(method)
    threads = thread_count(threads)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed = {seed!r} must be a whole number, 0 or above")
    if not (isinstance(offset, bool | np.bool_) or (isinstance(offset, str) and offset == "auto")):
        raise InputError(
            f"offset = {offset!r} must be True, False or 'auto'; subtract a known offset from Y yourself"
        )
    matrix = as_matrix(Y)
    data = np.ascontiguousarray(matrix, dtype=float)
    missing = bool(np.isnan(data).any())
    rank = count_for_share(data, checked.rank) if isinstance(checked.rank, float) else checked.rank
    _check_size(*data.shape, rank or 0, missing)
    check_capable(method, (rank or 0) > len(data), missing)
    if rank or missing or data.shape[1] < 2:
        check_samples(data, rank)

    rng = method_stream(seed, 0)

    def solve(view: _View) -> Factors:
        log.info("looking for the atoms")
        return greedy(view.Y, run_method(method, view.Y, rng, threads, opening=view.opening, **options))

    with library_threads(threads):
        first = _first_view(data, offset, transform, checked.rank, rng, threads)
        asked, found = offset != "auto", None
        if offset and not transform:
            found = locate(data, checked.rank, threads, asked, first.opening)
        view = _moved(data, first, found, checked.rank, rng, threads) if found else first
    factors = solve(view)
    # Extra atoms and gross errors blunt every peak, so only the method can tell that the mean is too rough.
    if found and found.is_mean and method == "auto" and factors.outliers is not None:
        with library_threads(threads):
            found = refine(data, found, checked.rank, threads, asked)
            view = _moved(data, view, found, checked.rank, rng, threads) if found else first
        factors = solve(view)
    b, prepared, opening = view
    log.info("judging the atoms")
    assessment = assess(prepared, factors, threads, method, dict(checked))
    k = checked.k if isinstance(checked, SynthesisOptions) else None
    settings = {"method": method, "seed": int(seed), "transform": transform}
    outliers = np.zeros(data.shape, bool)
    if factors.outliers is not None:
        outliers[:, -prepared.shape[1] :] = factors.outliers  # a difference belongs to its later sample
    return Recovery(
        factors.A,
        sources(data, factors, transform, b) if transform else factors.X,
        factors.W,
        outliers,
        assessment.status,
        assessment.reason,
        _rank_reason(len(factors.W), checked.rank, opening),
        assessment.diagnostics,
        b,
        settings | checked.model_dump(exclude_unset=True),
        matrix.coords,
        Encoder.of(factors, np.nan_to_num(assessment.diagnostics["zero_level"]).max(initial=0), k),
    )


class _View(NamedTuple):
    """What the method sees."""

    offset: np.ndarray | None
    Y: np.ndarray
    opening: Opening | None  # unless entries are missing, or there are to be more atoms than features


def _first_view(
    Y: np.ndarray,
    offset: bool | Literal["auto"],
    transform: str | None,
    rank: int | float | None,
    rng: np.random.Generator,
    threads: int,
) -> _View:
    """Before any search for an offset."""
    b = find_offset(Y, transform, unasked=offset == "auto") if transform and offset else None
    prepared = prepare(Y, b, transform)
    if (rank or 0) > len(Y) or np.isnan(prepared).any():
        return _View(b, prepared, None)
    opening = Opening(find_subspace(prepared, rank), rng, threads)
    check_samples(Y, opening.subspace.rank)
    _announce(opening)
    return _View(b, prepared, opening)


def _moved(
    Y: np.ndarray,
    before: _View,
    found: Offset,
    rank: int | float | None,
    rng: np.random.Generator,
    threads: int,
) -> _View:
    """With the offset removed, and whatever work on the centred Y still holds."""
    prepared, centred = prepare(Y, found.b), found.centred
    if before.opening is None:
        return _View(found.b, prepared, None)
    if centred is not None and found.is_mean:
        opening = centred
    elif centred is not None and rank is None:
        # The error of b, however small, could pass for one more direction.
        subspace = replace(find_subspace(prepared, centred.subspace.rank), how=centred.subspace.how)
        opening = Opening(subspace, rng, threads)
    else:
        opening = Opening(find_subspace(prepared, rank), rng, threads)
    if opening.subspace.rank != before.opening.subspace.rank:
        _announce(opening)
    return _View(found.b, prepared, opening)


def _announce(opening: Opening) -> None:
    log.info("Rank      %d (%s)", opening.subspace.rank, opening.subspace.how, extra={"headline": True})


def _rank_reason(atoms: int, asked: int | float | None, opening: Opening | None) -> str:
    if opening is not None and atoms == opening.subspace.rank:
        return opening.subspace.how
    if opening is None and isinstance(asked, float):
        return describe_share(asked)
    return "as given" if atoms == asked else "the fit found this many atoms"


def _check_size(n: int, p: int, rank: int, missing: bool) -> None:
    limit = f"over the limit of {MAX_DIMENSION:,}"
    if min(n, p) > MAX_DIMENSION:
        raise InputError(
            f"Y is {n:,} × {p:,}, and its shorter side is {limit}; "
            "project the features on their leading principal components first"
        )
    if missing and n > MAX_DIMENSION:
        raise InputError(f"Y has missing entries and {n:,} features, {limit}; drop some features or samples")
    if rank > MAX_DIMENSION:
        raise InputError(f"rank = {rank:,} is {limit}")
    if rank * p > MAX_ENTRIES:
        raise InputError(
            f"X would be {rank:,} × {p:,}, over the limit of {MAX_ENTRIES:,} entries; "
            "recover from a subset of the samples, and encode the rest in parts"
        )
