"""The exported ICA, checked through MNE's own methods."""

import sys
from dataclasses import replace

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd
import pytest

import erspud

NAMES = ["Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2"]
SIZES = {"eeg": 1e-5, "mag": 1e-13, "grad": 1e-11}

pytestmark = pytest.mark.filterwarnings("error:the EEG in Y")


@pytest.fixture(autouse=True)
def _quiet():
    plt.switch_backend("agg")
    with mne.use_log_level("error"):
        yield
    plt.close("all")


def recording(m=8, types=("eeg",) * 8, noise=0.0, baseline=0.0):
    """Eight data channels between a stimulus channel and an EOG channel, which follows source 0."""
    _, X, Y = erspud.sample(8, 0.2, 2000, m=m, noise=noise, seed=3)
    Y = (Y + baseline * np.arange(1, 9)[:, None]) * np.array([SIZES[kind] for kind in types])[:, None]
    info = mne.create_info(["STI", *NAMES, "EOG"], 100.0, ["stim", *types, "eog"])
    raw = mne.io.RawArray(np.vstack([np.arange(2000) % 200 == 50, Y, 1e-4 * X[0]]), info)
    return raw.set_montage("biosemi16") if set(types) == {"eeg"} else raw


def assert_close(found, expected, scale, tolerance=1e-8):
    """Row by row, since channels differ in their units."""
    assert np.all(np.abs(found - expected) <= tolerance * np.abs(scale).max(axis=-1, keepdims=True))


def check(result, ica, raw, names=NAMES, factors=1.0, tolerance=1e-8):
    """The sources, the data given back, and the data less one atom."""
    Y = raw.get_data(names) * factors
    S = result.W @ (Y if result.offset is None else Y - result.offset[:, None])
    assert_close(ica.get_sources(raw).get_data(), S, S, tolerance)
    assert_close(ica.apply(raw.copy()).get_data(), raw.get_data(), raw.get_data(), tolerance)
    for k in (0, result.rank - 1):
        cleaned = ica.apply(raw.copy(), exclude=[k]).get_data(names) * factors
        assert_close(cleaned, Y - np.outer(result.A[:, k], S[k]), Y, tolerance)


def saved(ica, folder):
    ica.save(folder / "erspud-ica.fif", overwrite=True)
    return mne.preprocessing.read_ica(folder / "erspud-ica.fif")


@pytest.mark.parametrize(("m", "noise"), [(8, 0), (5, 0), (5, 0.05), (1, 0.05)])
def test_sources_and_cleaning_survive_a_copy_and_a_file(m, noise, tmp_path):
    raw = recording(m, noise=noise)
    result = erspud.recover(raw.get_data("eeg"), rank=m)
    ica = result.to_mne(raw.info)
    for each in (ica, ica.copy(), saved(ica, tmp_path)):
        check(result, each, raw)
        maps = each.get_components()
        np.testing.assert_allclose(maps / np.linalg.norm(maps, axis=0), result.A, atol=1e-9)
        np.testing.assert_allclose(each.pca_components_ @ each.pca_components_.T, np.eye(8), atol=1e-12)
        assert "erspud" in repr(each)
        assert each._repr_html_()


@pytest.mark.parametrize(("m", "noise"), [(8, 0), (7, 0), (6, 0.01), (3, 0.01)])
def test_channel_types_in_very_different_units(m, noise, tmp_path):
    raw = recording(m, ["mag", "eeg", "grad", "eeg"] * 2, noise)
    result = erspud.recover(raw.get_data("data"), rank=m)
    ica = result.to_mne(raw.info)
    for each in (ica, saved(ica, tmp_path)):
        check(result, each, raw, tolerance=1e-6)


@pytest.mark.parametrize(("units", "factor"), [(None, 1), ("uV", 1e6), ({"eeg": "mV"}, 1e3)])
def test_an_offset_in_any_units(units, factor):
    raw = recording(baseline=3)
    result = erspud.recover(raw.get_data("eeg", units=units), offset=True)
    check(result, result.to_mne(raw.info, units=units), raw, factors=factor)


def test_any_left_inverse_keeps_its_sources_and_the_maps(tmp_path):
    raw = recording(5, noise=0.1)
    result, rng = erspud.recover(raw.get_data("eeg", units="uV"), rank=5), np.random.default_rng(0)
    weights = rng.standard_normal((8, 8))
    result = replace(result, W=np.linalg.pinv(weights @ result.A) @ weights, offset=rng.normal(size=8))
    ica = saved(saved(result.to_mne(raw.info, units="uV"), tmp_path), tmp_path)
    check(result, ica, raw, factors=1e6)
    maps = ica.get_components()
    np.testing.assert_allclose(maps / np.linalg.norm(maps, axis=0), result.A, atol=1e-9)


def test_microvolts_that_would_misplace_the_offset_are_noticed():
    raw = recording(baseline=3)
    result = erspud.recover(raw.get_data("eeg", units="uV"), offset=True)
    with pytest.warns(UserWarning, match="units='uV'"):
        result.to_mne(raw.info)


@pytest.mark.parametrize("projection", [False, True])
@pytest.mark.parametrize("names", [NAMES, NAMES[:6]])
def test_an_average_reference(projection, names):
    raw = recording(7).set_eeg_reference(projection=projection).apply_proj()
    result = erspud.recover(raw.get_data(names), rank=min(7, len(names)))
    check(result, result.to_mne(raw.info, picks=names), raw, names)
    assert len(raw.info["projs"]) == projection


@pytest.mark.parametrize("names", [NAMES, NAMES[:2] + NAMES[3:], ["STI", *NAMES, "EOG"]])
def test_the_channels_are_told_from_their_number(names):
    raw = recording(6)
    raw.info["bads"] = ["F3"]
    result = erspud.recover(raw.get_data(names))
    ica = result.to_mne(raw.info)
    assert ica.ch_names == names
    check(result, ica, raw, names, tolerance=1e-6)
    ica.plot_components(show=False, res=8)


def test_labels_and_picks_may_be_in_another_order():
    raw, names = recording(), NAMES[3:] + NAMES[:3]
    Y = raw.get_data(names)
    labelled, plain = erspud.recover(pd.DataFrame(Y, index=names)), erspud.recover(pd.DataFrame(Y))
    check(labelled, labelled.to_mne(raw.info), raw, names)
    check(plain, plain.to_mne(raw.info, picks=names), raw, names)


@pytest.mark.parametrize(("m", "noise"), [(8, 0), (6, 0.01)])
def test_epochs_scores_and_figures(m, noise, tmp_path):
    raw = recording(m, noise=noise)
    epochs = mne.Epochs(raw, mne.find_events(raw), tmin=-0.2, tmax=1, baseline=None, preload=True)
    result = erspud.recover(raw.get_data("eeg"), rank=m)
    ica = saved(result.to_mne(raw.info), tmp_path)
    Y = epochs.get_data("eeg")
    S = result.W @ (Y if result.offset is None else Y - result.offset[:, None])
    np.testing.assert_allclose(ica.get_sources(epochs).get_data(), S, atol=1e-14)
    cleaned = ica.apply(epochs.copy(), exclude=[2]).get_data("eeg")
    np.testing.assert_allclose(cleaned, Y - result.A[:, 2:3] * S[:, 2:3], atol=1e-14)

    eye = np.abs(result.X @ raw.get_data("eog")[0]).argmax()
    for data in (raw, epochs):
        assert ica.find_bads_eog(data, threshold=0.9, measure="correlation")[0] == [eye]
        assert ica.get_explained_variance_ratio(data)["eeg"] == pytest.approx(1, abs=1e-3)
        assert 0 < ica.get_explained_variance_ratio(data, components=0)["eeg"] < 1
        assert ica.plot_sources(data, show=False)
        assert ica.plot_properties(data, picks=0, show=False)
    assert ica.plot_components(show=False, res=8)
    assert ica.plot_overlay(raw, exclude=[eye], show=False)
    assert ica.plot_overlay(epochs.average(), exclude=[eye], show=False)


def test_sources_in_volts_are_drawn_at_a_visible_size():
    raw = recording()
    result = erspud.recover(raw.get_data("eeg"))
    ica = result.to_mne(raw.info)
    traces = ica.plot_sources(raw, show=False).mne.traces
    assert all(0.1 < np.ptp(trace.get_ydata()) < 10 for trace in traces[:8])
    check(result, ica, raw)


def test_what_mne_cannot_hold_is_refused(monkeypatch):
    raw = recording()
    result = erspud.recover(raw.get_data("eeg"))
    two_types = mne.create_info(16, 100.0, ["eeg", "mag"] * 8)
    refusals = {
        "fits no set": lambda: result.to_mne(raw.copy().drop_channels("F3").info),
        "fits several sets": lambda: result.to_mne(two_types),
        "selects 3 channels": lambda: result.to_mne(raw.info, picks=NAMES[:3]),
        "more than once": lambda: result.to_mne(raw.info, picks=[1] * 8),
        "^picks: ": lambda: result.to_mne(raw.info, picks="meg"),
        "^units: ": lambda: result.to_mne(raw.info, units="furlongs"),
        "such as raw.info": lambda: result.to_mne(raw),
        "'a', are not channels": lambda: erspud.recover(
            pd.DataFrame(raw.get_data("eeg"), index=list("abcdefgh"))
        ).to_mne(raw.info),
        "16 atoms for 8": lambda: replace(result, A=np.tile(result.A, 2)).to_mne(raw.info),
        "no atoms": lambda: replace(result, A=result.A[:, :0]).to_mne(raw.info),
        "dependent": lambda: replace(result, A=result.A[:, [0, *range(7)]]).to_mne(raw.info),
    }
    for message, call in refusals.items():
        with pytest.raises(erspud.InputError, match=message):
            call()
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(erspud.InputError, match="`mne` extra"):
        result.to_mne(raw.info)
