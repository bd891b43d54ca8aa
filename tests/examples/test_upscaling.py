"""The project examples/upscaling."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import data

NAME = "upscaling"
SMALL = {
    "methods": [{"name": "synthesis", "rank": 32, "k": 1}],
    "extra": {
        "photographs": {"train": ["astronaut"], "validation": ["gravel"], "test": ["camera", "coins"]},
        "size": 128,
        "patches": 1000,
        "penalties": [0.1, 1],
        "back_projections": [0, 3],
    },
}
ATOMS = [np.eye(24)]


def test_the_project_runs_and_beats_bicubic_interpolation_of_8_bit_pictures(example):
    example.snakemake()
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    psnr, expected = pd.read_csv("table.csv", index_col="method")["psnr"], []
    for picture in data.camera()[192:320, 192:320], data.coins()[87:215, 128:256]:
        again = np.asarray(Image.fromarray(picture).resize((64, 64)).resize((128, 128)), float)
        expected.append(10 * np.log10(255**2 / np.mean((again - picture) ** 2)))
    assert psnr["bicubic"] == pytest.approx(np.mean(expected), abs=0.1)
    assert psnr["erspud"] > psnr["back-projection"] > psnr["bicubic"] + 0.3


def test_the_test_photographs_change_neither_the_training_nor_the_choices(example):
    def outcome(names):
        settings = example.settings | {"photographs": example.settings["photographs"] | {"test": names}}
        example.prepare.write(settings)
        return np.load("data/patches.npy"), *example.evaluate.evaluate(settings, ATOMS)

    (Y, validation, test), (other_Y, other_validation, other_test) = outcome(["camera"]), outcome(["text"])
    assert np.array_equal(Y, other_Y)
    assert validation.equals(other_validation)
    assert (test["psnr"].values != other_test["psnr"].values).all()
    with pytest.raises(ValueError, match="named twice"):
        outcome(["astronaut"])


def test_an_enlargement_sees_only_the_small_picture(example, monkeypatch):
    before = example.evaluate.evaluate(example.settings, ATOMS)[1]
    photograph, halve = example.prepare.photograph, example.prepare.halve
    # The originals are made brighter, and their small pictures stay as they were.
    monkeypatch.setattr(example.evaluate, "photograph", lambda *given: photograph(*given) + 1e-4)
    monkeypatch.setattr(example.evaluate, "halve", lambda picture: halve(picture - 1e-4))
    after = example.evaluate.evaluate(example.settings, ATOMS)[1]
    assert (after["original"] != before["original"]).all()
    assert after["enlarged"].equals(before["enlarged"])


def test_each_atom_gets_the_filter_that_was_planted_for_it(example):
    rng = np.random.default_rng(0)
    patches, planted = rng.normal(size=(3000, 5)), rng.normal(size=(3, 5, 4))
    details = np.array([patch @ planted[np.abs(patch[:3]).argmax()] for patch in patches])
    free, shrunk = example.evaluate.fit_filters(patches, details, np.eye(5, 3), [1e-9, 1e12])
    assert free == pytest.approx(planted, abs=1e-6)
    assert shrunk[1] == pytest.approx(np.linalg.lstsq(patches, details)[0], abs=1e-6)
