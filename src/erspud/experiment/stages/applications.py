"""Make one file of the applications study from its path."""

from pathlib import Path
from typing import Any

import numpy as np

from erspud.applications.catalogue import PATCH_RANK
from erspud.experiment.planning.applications import parameters
from erspud.experiment.stages.solving import timed
from erspud.experiment.storage import store
from erspud.experiment.storage.paths import split
from erspud.experiment.storage.store import Variables
from erspud.experiment.storage.tokens import decode
from erspud.methods.outputs import Factors
from erspud.model.seeds import method_stream, stream

# Only so many pixels a side are stored of each picture: they are for the figures.
STORED_SIDE = 128


def run_application(path: str) -> None:
    """Write the file at `path`."""
    given = parameters(path)
    inputs = [store.read(Path(path).parents[1] / "dictionary.nc")] if given["stage"] == "restoration" else []
    make: Any = {"separation": _separation, "dictionary": _dictionary, "restoration": _restoration}[
        given["stage"]
    ]
    digest = store.joint_digest(record.attributes["digest"] for record in inputs)
    store.write(path, make(given, *inputs), given | {"location": split(path)[1], "input_digest": digest})


class _TimedMethod:
    """A file's method as a function from Y to factors, which remembers how long it took."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.name, self.options = decode(given["method"])
        self.rng = method_stream(given["seed"], given.get("trial", 0))
        self.atoms, self.seconds = given.get("atoms"), 0.0

    def __call__(self, Y: np.ndarray) -> Factors:
        from erspud.methods.greedy import greedy
        from erspud.methods.running import run_method, warm_up

        warm_up(self.name, **self.options)
        # The number of atoms is part of both problems, so no method has to estimate it.
        options = {"rank": self.atoms or len(Y)} | self.options
        factors, self.seconds = timed(lambda: greedy(Y, run_method(self.name, Y, self.rng, 1, **options)))
        return factors


def _separation(given: dict[str, Any]) -> Variables:
    from erspud.applications.separation import separate

    method = _TimedMethod(given)
    names = given["mixed"].split("+")
    result = separate(names, given["size"], given["noise"], given["seed"], given["trial"], method)
    variables = _scalars(error=result.error, seconds=method.seconds)
    if given["trial"] == 0:
        step = -(-given["size"] // STORED_SIDE)
        low, high = (extreme(result.mixtures, axis=(1, 2), keepdims=True) for extreme in (np.min, np.max))
        shown = {"sources": result.sources, "separated": result.separated}
        for name, pictures in (shown | {"mixtures": (result.mixtures - low) / (high - low)}).items():
            variables[name] = (("source", "y", "x"), _grey_levels(pictures[:, ::step, ::step]))
    return variables


def _dictionary(given: dict[str, Any]) -> Variables:
    from erspud.applications import dictionaries

    Y = dictionaries.training_patches(given["train"].split("+"), given["patches"], given["seed"])
    if given["method"] == "dct":
        atoms, seconds = dictionaries.dct_atoms(), 0.0
    elif learn := dictionaries.LEARNERS.get(given["method"]):
        atoms, seconds = timed(learn, Y, given.get("atoms", PATCH_RANK), given["seed"])
    else:
        method = _TimedMethod(given)
        atoms, seconds = dictionaries.learn_by_method(Y, method), method.seconds
    return _scalars(seconds=seconds) | {"A": (("pixel", "atom"), atoms)}


def _restoration(given: dict[str, Any], dictionary: store.Record) -> Variables:
    from erspud.applications.photographs import crop
    from erspud.applications.restoration import TASKS, psnr

    clean = crop(given["photograph"], given["size"])
    # The damage does not depend on the dictionary, so all of them repair the same picture.
    rng = stream(given["seed"], 0, *(given[key] for key in ("photograph", "task", "level")))
    damaged, restored = TASKS[given["task"]](dictionary["A"], clean, given["level"], rng)
    margin = max(given["size"] - STORED_SIDE, 0) // 2
    middle = (slice(margin, margin + STORED_SIDE),) * 2
    pictures = {"clean": clean, "damaged": damaged, "restored": restored}
    variables: Variables = {name: (("y", "x"), _grey_levels(each[middle])) for name, each in pictures.items()}
    return _scalars(psnr=psnr(restored, clean)) | variables


def _scalars(**values: float) -> Variables:
    return {name: ((), np.array(value)) for name, value in values.items()}


def _grey_levels(pictures: np.ndarray) -> np.ndarray:
    return np.round(255 * pictures.clip(0, 1)).astype(np.uint8)
