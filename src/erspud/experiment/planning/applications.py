"""The files that an experiment's `applications:` asks for. As for a stage, a file's path defines it.

cells/applications/
    mixed=brick+camera,size=256,noise=0/seed=0,trial=3,rev=1/method=volume,rev=1.1.1/separation.nc
    train=brick+grass,patches=20000,atoms=256/seed=0,rev=1/method=dct/dictionary.nc
    .../method=dct/photograph=camera,size=256,task=denoising,level=20/restoration.nc
"""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from erspud.applications.catalogue import PATCH_RANK
from erspud.errors import InputError
from erspud.experiment.planning import choices
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.settings import Patches, Separation, Settings
from erspud.experiment.storage.paths import APPLICATIONS, words
from erspud.experiment.storage.revisions import method_revision, revision
from erspud.experiment.storage.tokens import decode, name_of
from erspud.experiment.userfiles.files import UserFiles
from erspud.methods.table import METHODS, check_capable, check_installed

# Patch dictionaries that come from no method: a fixed one, and two learners as they are used on images.
BASELINES = {"dct": Method("DCT", "dct"), **{name: Method(name, name) for name in ("scikit-learn", "SPAMS")}}
TASKS = ("denoising", "inpainting", "compression")


def files(settings: Settings) -> list[tuple[str, str]]:
    """Each file's path within the results folder, and the label of its method."""
    planned: list[tuple[str, str]] = []
    if settings.applications and (separation := settings.applications.separation):
        count = len(separation.noise) * len(separation.methods) * settings.trials
        check_limit("cells", count, "applications.separation")
        planned += _separations(separation, settings)
    if settings.applications and (patches := settings.applications.patches):
        planned += _patch_files(patches, settings.seed)
    return list(dict.fromkeys(planned))


def check_runnable(settings: Settings) -> None:
    """Refuse a missing extra."""
    if settings.applications and find_spec("skimage") is None:
        raise InputError("applications need the package scikit-image; install erspud with its `images` extra")
    for name in {name_of(words(path)["method"]).lower() for path, _ in files(settings)} & METHODS.keys():
        check_installed(name)


def _separations(separation: Separation, settings: Settings) -> Iterator[tuple[str, str]]:
    methods = _methods(separation.methods)
    for noise, trial, method in product(separation.noise, range(settings.trials), methods):
        cell = f"mixed={'+'.join(sorted(separation.photographs))},size={separation.size},noise={noise:.12g}"
        block = f"seed={settings.seed},trial={trial},rev={revision('applications')}"
        yield f"{APPLICATIONS}/{cell}/{block}/{_method_folder(method)}/separation.nc", method.label


def _patch_files(patches: Patches, seed: int) -> Iterator[tuple[str, str]]:
    training = f"train={'+'.join(sorted(patches.train))},patches={patches.count}"
    training += f",atoms={patches.atoms}" * (patches.atoms != PATCH_RANK)
    for method in _methods(patches.methods, tuple(BASELINES[name] for name in patches.baselines)):
        if method not in BASELINES.values():
            name, options = decode(method.token)
            check_capable(name, options.get("rank", patches.atoms) > PATCH_RANK, missing=False)
        folder = (
            f"{APPLICATIONS}/{training}/seed={seed},rev={revision('applications')}/{_method_folder(method)}"
        )
        yield f"{folder}/dictionary.nc", method.label
        for task in TASKS:
            for level, name in product(getattr(patches, task), patches.test):
                case = f"photograph={name},size={patches.size},task={task},level={level:.12g}"
                yield f"{folder}/{case}/restoration.nc", method.label


def _methods(given: list[Any], first: tuple[Method, ...] = ()) -> tuple[Method, ...]:
    for choice in given:
        if ":" in str(choice.get("name") if isinstance(choice, dict) else choice):
            raise InputError(f"applications take built-in methods only, not {choice!r}")
    return choices.distinct([*first, *(choices.method(choice, UserFiles(Path())) for choice in given)])


def _method_folder(method: Method) -> str:
    if method in BASELINES.values():
        return f"method={method.token}"
    return (
        f"method={method.token},rev={method_revision(method.token)}.{revision('solve')}.{revision('greedy')}"
    )
