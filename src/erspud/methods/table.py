"""Every method, its options and its revision. Light to import: the Snakefile reads it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt
from pydantic_core import PydanticCustomError

from erspud.errors import InputError
from erspud.options import StrictOptions, look_up

RESTARTS = 4


def _count_or_share(given: Any) -> int | float:
    """A whole number becomes an int, so that the type tells a count from a share."""
    if isinstance(given, Real | str) and not isinstance(given, bool):
        with suppress(ValueError, OverflowError):
            number = float(given)
            if 0 < number < 1:
                return number
            # 1.0 could mean one atom or all of the variance.
            if number.is_integer() and (number > 1 or str(given) == "1"):
                return int(number)
    raise PydanticCustomError(
        "rank", "must be a whole number of atoms, 1 or more, or a share of the variance between 0 and 1"
    )


Rank = Annotated[int | float, BeforeValidator(_count_or_share)]


class Options(StrictOptions):
    rank: Rank | None = None  # a number of atoms or a share of the variance; estimated from Y unless given


class ProgramOptions(Options):
    """For the methods that solve ℓ1 programs and hand candidates to Greedy."""

    solver: Literal["native", "cvxpy"] = "native"
    keep: PositiveInt | Literal["all"] | None = None  # sparsest candidates stored; by default 4 m + 64
    rectangular: Literal["reduce", "augment"] = "reduce"
    # The model of the rows that `augment` adds.
    theta: float | None = Field(None, gt=0, le=1)
    values: str | dict[str, Any] | None = None


class AdaptiveOptions(ProgramOptions):
    budget: PositiveInt | None = None  # most programs to solve; by default every pair


class VolumeOptions(Options):
    restarts: int = Field(RESTARTS, ge=0)


class SynthesisOptions(VolumeOptions):
    k: PositiveInt | None = None  # approximate every sample by this many atoms, whatever the noise


class SklearnOptions(Options):
    penalty: float = Field(0.05, gt=0)
    iterations: PositiveInt = 300
    tolerance: float = Field(1e-6, ge=0)


class SpamsOptions(Options):
    penalty: float = Field(0.1, gt=0)
    iterations: PositiveInt = 200
    batch: PositiveInt = 256


class KsvdOptions(Options):
    k: PositiveInt | None = None  # most nonzeros in a column; by default raised until Y fits
    iterations: PositiveInt = 40  # for each k
    whiten: bool = True


class FasticaOptions(Options):
    contrast: Literal["logcosh", "exp", "cube"] = "logcosh"
    iterations: PositiveInt = 500
    tolerance: float = Field(1e-6, ge=0)


class PicardOptions(Options):
    sharpness: float = Field(1.0, gt=0)
    orthogonal: bool = False
    iterations: PositiveInt = 500
    tolerance: float = Field(1e-7, ge=0)


class L4Options(Options):
    iterations: PositiveInt = 500
    tolerance: float = Field(1e-8, ge=0)


@dataclass(frozen=True)
class Method:
    """`module` has `run(Y, rng, threads, **options)` for a Y of full row rank; see `running.py`."""

    module: str
    options: type[Options] = Options
    revision: int = 1  # raise it when the method's numbers change
    needs: str | None = None  # a package of the `peers` extra
    overcomplete: bool = False  # whether it can learn more atoms than features; `run` then takes `atoms`
    # Whether it takes Y as it is, with missing entries. `run` then takes `rank` and `subspace`.
    adaptive: bool = False


METHODS = {
    "all-pairs": Method("all_pairs", ProgramOptions),
    "random-pairs": Method("random_pairs", ProgramOptions),
    "single-column": Method("single_column", ProgramOptions),
    "adaptive-pairs": Method("adaptive_pairs", AdaptiveOptions),
    "projected": Method("projected", ProgramOptions),
    "siv": Method("siv", ProgramOptions),
    "very-sparse": Method("very_sparse"),
    "volume": Method("volume", VolumeOptions, revision=2),
    "synthesis": Method("synthesis", SynthesisOptions, overcomplete=True, adaptive=True),
    "auto": Method("auto", revision=2, overcomplete=True, adaptive=True),
    "sklearn": Method("peers.sklearn_dictionary", SklearnOptions, overcomplete=True),
    "spams": Method("peers.spams_online", SpamsOptions, needs="spams", overcomplete=True),
    "ksvd": Method("peers.ksvd", KsvdOptions, revision=2, overcomplete=True),
    "fastica": Method("peers.fastica", FasticaOptions),
    "picard": Method("peers.picard_ica", PicardOptions, needs="picard"),
    "l4": Method("peers.l4", L4Options),
}


def resolve_method(name: str, options: Mapping[str, Any]) -> tuple[Method, Options]:
    return look_up("method", METHODS, name, options)


def check_installed(name: str) -> None:
    """Refuse a peer whose package is missing."""
    package = METHODS[name].needs
    if package and find_spec(package) is None:
        raise InputError(f"method {name} needs the package {package}; install erspud with its `peers` extra")


def check_capable(name: str, overcomplete: bool, missing: bool) -> None:
    """Refuse a method that cannot take more atoms than features, or missing entries, if there are such."""
    demands = {
        "learn more atoms than features": (
            overcomplete,
            [key for key in METHODS if METHODS[key].overcomplete],
        ),
        "take missing entries": (missing, [key for key in METHODS if METHODS[key].adaptive]),
    }
    for ability, (needed, capable) in demands.items():
        if needed and name not in capable:
            raise InputError(f"method {name} cannot {ability}; those that can are {', '.join(capable)}")
