"""A recovery as an `mne.preprocessing.ICA`. See docs/mne.md.

MNE scales the channels by `pre_whitener_`, subtracts `pca_mean_`, turns the data by the orthonormal
`pca_components_`, and applies the square `unmixing_matrix_` to the leading ones. The others pass through
`apply` untouched, and reading a file inverts `unmixing_matrix_` again.
"""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from erspud.errors import InputError

if TYPE_CHECKING:
    from mne import Info
    from mne.preprocessing import ICA

    from erspud.factoring.recovery import Recovery

NEGLIGIBLE_SHEAR = 1e-10
# In volts. No electrode records this much, and any recording in microvolts does.
IMPLAUSIBLE_VOLTAGE = 1.0


def to_ica(
    result: "Recovery", info: "Info", picks: Any = None, units: str | dict[str, str] | None = None
) -> "ICA":
    """The ICA whose component k is atom k of `result`. `Recovery.to_mne` describes the arguments."""
    if find_spec("mne") is None:
        raise InputError("to_mne needs the package mne; install erspud with its `mne` extra")
    import mne

    from erspud.factoring.mne_ica import ExportedICA

    if not isinstance(info, mne.Info):
        raise InputError(f"info must be an mne.Info, such as raw.info, not {type(info).__name__}")
    n, m = result.A.shape
    if not m:
        raise InputError(f"the result has no atoms to export: {result.reason}")
    if m > n:
        raise InputError(
            f"MNE's ICA cannot hold {m} atoms for {n} channels; recover again with rank={n} or less"
        )

    # `apply` takes the channels in the order of the recording, whatever the order of the ICA's own.
    channels = _channels(result, info, picks)
    order = np.argsort(channels)
    info = _picked_info(info, channels[order])
    A, W = result.A[order], result.W[:, order]
    offset = np.zeros(n) if result.offset is None else result.offset[order]
    moments = result.X @ result.X.T / result.X.shape[1]
    types = np.array(info.get_channel_types())
    sizes = _sizes_by_type(np.einsum("ij,ij->i", A @ moments, A), types)
    A, W, offset = A / sizes[:, None], W * sizes, offset / sizes
    if np.linalg.matrix_rank(_unit_columns(A)) < m:
        raise InputError("the atoms are linearly dependent, so MNE cannot invert them; lower the rank")
    if units is None and (offset.any() or len(set(types)) > 1):
        _warn_of_microvolts(sizes[types == "eeg"])

    basis = np.linalg.svd(_unit_columns(A))[0].T
    mixing = basis[:m] @ A

    # MNE refuses `n_components=1`, and a method that it does not know, only in the constructor.
    ica = ExportedICA(n_components=m if m > 1 else None, verbose=False)
    ica.method, ica.fit_params = "erspud", {"method": result.settings["method"], "status": result.status}
    ica.info, ica.ch_names = info, info["ch_names"]
    ica.current_fit, ica.reject_ = "raw", None
    ica.n_components_, ica.n_samples_, ica.n_iter_ = m, result.X.shape[1], 0
    ica.allow_ref_meg = "ref_meg" in types
    scales = sizes / _unit_factors(info, units)
    if (shear := _shear(W, basis)) is None:
        ica.pre_whitener_, ica.pca_mean_ = scales[:, None], offset
    else:
        # MNE multiplies by a full matrix only if the ICA has the covariance that this whitens.
        root = scales[:, None] * np.linalg.inv(shear)
        ica.noise_cov = mne.Covariance(root @ root.T, ica.ch_names, [], [], ica.n_samples_, verbose=False)
        ica.pre_whitener_, ica.pca_mean_ = shear / scales, shear @ offset
    ica.pca_components_ = basis
    ica.pca_explained_variance_ = np.pad(np.einsum("ij,ij->i", mixing @ moments, mixing), (0, n - m))
    ica.mixing_matrix_, ica.unmixing_matrix_ = mixing, np.linalg.inv(mixing)
    ica.source_sizes_ = np.sqrt(np.where(np.diag(moments) > 0, np.diag(moments), 1))
    ica._update_ica_names()
    return ica


def _channels(result: "Recovery", info: "Info", picks: Any) -> np.ndarray:
    """The index in `info` of each feature: by `picks`, by its label, or by their number alone."""
    n = len(result.A)
    if picks is not None:
        channels = _picked(info, picks)
        if len(channels) != n:
            raise InputError(f"picks selects {len(channels)} channels, and Y had {n} features")
        return channels
    labels = result.coords["feature"].to_numpy().tolist() if "feature" in result.coords else []
    if labels and all(isinstance(label, str) for label in labels):
        return _named(info, labels)

    types = np.array(info.get_channel_types())
    groups = {"all": np.ones(len(types), bool), "meg": np.isin(types, ["mag", "grad"])}
    if data_types := set(types) & set(_data_types(info)):
        groups["data"] = np.isin(types, list(data_types))
    groups |= {kind: types == kind for kind in sorted(data_types)}
    good = ~np.isin(info["ch_names"], info["bads"])
    groups |= {f"good {name}": group & good for name, group in groups.items()}
    distinct = {tuple(np.flatnonzero(group)): name for name, group in reversed(groups.items()) if group.any()}
    matches = [channels for channels in distinct if len(channels) == n]
    if len(matches) != 1:
        counts = ", ".join(f"{name}: {len(channels)}" for channels, name in reversed(distinct.items()))
        raise InputError(
            f"Y had {n} features, which fits {'several sets' if matches else 'no set'} of the channels in "
            f"info ({counts}); say which they are with picks, as in raw.get_data"
        )
    return np.array(matches[0])


def _data_types(info: "Info") -> list[str]:
    try:
        return info.get_channel_types(unique=True, only_data_chs=True)
    except ValueError:
        return []


def _named(info: "Info", names: Sequence[str]) -> np.ndarray:
    index = {name: at for at, name in enumerate(info["ch_names"])}
    if absent := [name for name in names if name not in index]:
        raise InputError(
            f"{len(absent)} of the features' labels, such as {absent[0]!r}, are not channels in info; "
            "rename them, or give picks with one channel for each feature"
        )
    if len(set(names)) < len(names):
        raise InputError("several features have the same label; give picks with one channel for each")
    return np.array([index[name] for name in names])


def _read_back(info: "Info", values: np.ndarray, **options: Any) -> np.ndarray:
    """One value a channel through `raw.get_data`, so that its options mean just what they mean there."""
    from mne.io import RawArray

    try:
        return RawArray(values[:, None], info, verbose=False).get_data(**options, verbose=False)[:, 0]
    except (ValueError, TypeError, IndexError, KeyError) as refusal:
        raise InputError(f"{', '.join(options)}: {refusal}") from refusal


def _picked(info: "Info", picks: Any) -> np.ndarray:
    channels = _read_back(info, np.arange(info["nchan"], dtype=float), picks=picks).astype(int)
    if len(set(channels)) < len(channels):
        raise InputError("picks selects a channel more than once")
    return channels


def _unit_factors(info: "Info", units: str | dict[str, str] | None) -> np.ndarray:
    """Each channel's value in Y for a value of 1 in MNE's SI units."""
    return _read_back(info, np.ones(info["nchan"]), units=units)


def _picked_info(info: "Info", channels: np.ndarray) -> "Info":
    from mne import pick_info

    info = pick_info(info.copy(), channels, verbose=False)
    # Y holds the effect of its projectors already. MNE would apply them again, and on a subset of their
    # channels that changes the data. Its own fit drops the compensation matrices too.
    with info._unlock():
        info["projs"], info["comps"] = [], []
    return info


def _sizes_by_type(energies: np.ndarray, types: np.ndarray) -> np.ndarray:
    """For each channel, the root mean square of all those of its type."""
    kinds = np.unique(types, return_inverse=True)[1]
    sizes = np.sqrt(np.bincount(kinds, energies) / np.bincount(kinds))[kinds]
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)


def _warn_of_microvolts(sizes: np.ndarray) -> None:
    if sizes.max(initial=0) > IMPLAUSIBLE_VOLTAGE:
        warnings.warn(
            f"the EEG in Y has a size of {sizes.max():.3g}, and MNE's is in volts; if Y was in microvolts "
            "give units='uV', and if it was as MNE holds it, units='V'",
            stacklevel=4,
        )


def _shear(W: np.ndarray, basis: np.ndarray) -> np.ndarray | None:
    """The map that fixes every atom and turns the null space of W square to them; None if it is so already.

    With fewer atoms than channels, MNE can only project orthogonally on their span, and W may weigh the
    channels otherwise. A shear makes up for that and, unlike a scale for each channel, keeps the scalp maps.
    """
    inside, outside = basis[: len(W)], basis[len(W) :]
    slopes = np.linalg.solve(W @ inside.T, W @ outside.T)
    if np.abs(slopes).max(initial=0) < NEGLIGIBLE_SHEAR:
        return None
    return np.eye(len(basis)) + inside.T @ slopes @ outside


def _unit_columns(A: np.ndarray) -> np.ndarray:
    return A / np.maximum(np.linalg.norm(A, axis=0), np.finfo(float).tiny)
