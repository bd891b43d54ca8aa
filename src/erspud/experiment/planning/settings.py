"""The keys of the experiment file."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    PositiveInt,
    SerializeAsAny,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from erspud.applications.catalogue import CREDITS, LARGEST_CROP, PATCH_RANK
from erspud.errors import InputError, unknown
from erspud.experiment.planning.credit import Author, Doi, License
from erspud.methods.table import Rank
from erspud.report.specs import FigureSpec, Styles, option_column
from erspud.report.studies import STUDIES

_PLAIN: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)
_POSITIVE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(gt=0, allow_inf_nan=False)])

DEFAULT_TOLERANCE = 1e-6
DEFAULT_MAX_TRIALS = 400


class Section(BaseModel):
    """A mapping of the file. An unknown key is refused with the nearest valid one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise InputError(f"expected `key: value` pairs, not {given!r}")
        valid = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in given.items():
            if key not in valid:
                raise unknown("key", key, valid)
            kind = valid[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise InputError(f"{key} cannot be {str(value).lower()}; put text in quotes")
        return given


class Range(Section):
    start: float | str = Field(alias="from")
    stop: float | str = Field(alias="to")
    steps: PositiveInt
    spacing: Literal["linear", "log"] = "linear"


class Find(Section):
    """Search an axis for the value at which a share `find` of the trials succeed."""

    find: float = Field(gt=0, lt=1)
    start: float | str = Field(alias="from")
    stop: float | str = Field(alias="to")
    within: float = Field(0.05, gt=0, lt=1)
    direction: Literal["rising", "falling"] | None = None
    whole: bool = False


def _numeric_item(item: Any) -> Any:
    if isinstance(item, dict):
        return (Find if "find" in item else Range).model_validate(item)
    if type(item) not in (int, float, str):
        raise InputError(f"{item!r} is not a number, a formula or a range")
    return item


def _named(item: Any) -> Any:
    if not isinstance(item, str | dict):
        raise InputError(f"{item!r} is not a name, nor a mapping with `name`")
    return _PLAIN.validate_python(item)


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+=, -]{0,99}", name) or name.lower() == "cells":
        raise InputError(
            f"{name!r} cannot name a folder of results; use letters, digits, - and _, not `cells`"
        )
    return name


def _study(name: str) -> str:
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    return name


def _tolerance(given: Any) -> float | dict[str, float]:
    try:
        if isinstance(given, dict):
            return {"default": DEFAULT_TOLERANCE} | {
                str(key): _POSITIVE.validate_python(given[key]) for key in given
            }
        return _POSITIVE.validate_python(given)
    except ValidationError:
        raise InputError(f"{given!r} must be a number above 0, or such a number for each label") from None


_OneOrMany = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_NotEmpty = Field(min_length=1)
_Seed = Annotated[int, Field(ge=0, lt=2**63)]
_Named = Annotated[Any, AfterValidator(_named)]
Numbers = Annotated[
    list[SerializeAsAny[Annotated[Any, PlainValidator(_numeric_item)]]], _NotEmpty, _OneOrMany
]
Choices = Annotated[list[_Named], _NotEmpty, _OneOrMany]
Methods = Annotated[list[_Named], _OneOrMany]


class Grid(Section):
    """The product of its axes. Its other keys, where given, replace the experiment's."""

    n: Numbers
    m: Numbers | None = None
    theta: Numbers | None = None
    k: Numbers | None = None
    p: Numbers
    values: Choices = ["gaussian"]
    dictionary: Choices = ["gaussian"]
    coefficients: Choices | None = None
    corruption: Choices | None = None
    noise: Numbers = [0]
    masked: Numbers = [0]
    outliers: Numbers = [0]
    methods: Methods | None = None
    measures: Methods | None = None
    trials: PositiveInt | None = None
    max_trials: PositiveInt | None = None

    @model_validator(mode="after")
    def _check_sparsity(self) -> Self:
        if (self.theta is None) == (self.k is None):
            raise InputError("give exactly one of theta (a probability) and k (nonzeros in each column)")
        if self.coefficients and self.values != ["gaussian"]:
            raise InputError("`coefficients` draws all of X, so leave out `values`")
        return self


class MatrixFile(Section):
    path: str
    variable: str | None = None


_PathAlone = BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)


class Data(MatrixFile):
    """One of the user's matrices, with the options of `erspud recover`."""

    samples: Literal["rows", "columns"] | None = None
    offset: bool | Literal["auto"] = False  # not "auto", since the paths of stored results depend on it
    transform: Literal["diff", "dct"] | None = None
    rank: Rank | None = None
    method: Methods | None = None
    seed: _Seed | None = None
    truth: Annotated[MatrixFile, _PathAlone] | None = None


def _photographs(names: list[str]) -> list[str]:
    for name in names:
        if name not in CREDITS:
            raise unknown("photograph", name, CREDITS)
    return list(dict.fromkeys(names))


_Photographs = Annotated[list[str], _NotEmpty, AfterValidator(_photographs), _OneOrMany]
_Crop = Annotated[int, Field(ge=32, le=LARGEST_CROP, multiple_of=8)]


class Separation(Section):
    photographs: Annotated[_Photographs, Field(min_length=2)]
    size: _Crop = 256
    noise: Annotated[list[Annotated[float, Field(ge=0)]], _NotEmpty, _OneOrMany] = [0]
    methods: Choices = ["volume", "fastica"]


class Patches(Section):
    train: _Photographs
    test: _Photographs
    count: int = Field(20_000, ge=500, le=500_000)
    size: _Crop = 256
    atoms: int = Field(PATCH_RANK, ge=PATCH_RANK, le=1024)
    baselines: Annotated[list[Literal["dct", "scikit-learn", "SPAMS"]], _OneOrMany] = ["dct", "scikit-learn"]
    methods: Methods = ["volume"]
    denoising: Annotated[list[Annotated[float, Field(gt=0)]], _OneOrMany] = []
    inpainting: Annotated[list[Annotated[float, Field(gt=0, lt=100)]], _OneOrMany] = []
    compression: Annotated[list[Annotated[int, Field(ge=1, le=62)]], _OneOrMany] = []


class Applications(Section):
    """Studies on photographs, run beside the grid."""

    separation: Separation | None = None
    patches: Patches | None = None


class Settings(Section):
    name: Annotated[str, AfterValidator(_folder_name)]
    description: str = ""
    study: Annotated[str, AfterValidator(_study)] | None = None
    seed: _Seed = 0
    trials: PositiveInt
    max_trials: PositiveInt | None = None
    grid: Annotated[list[Grid], _OneOrMany] = []
    data: Annotated[list[Annotated[Data, _PathAlone]], _OneOrMany] = []
    methods: Methods
    measures: Methods = []
    applications: Applications | None = None
    scores: Methods | None = None
    files: Annotated[list[str], _OneOrMany] | None = None
    tolerance: Annotated[Any, PlainValidator(_tolerance)] = DEFAULT_TOLERANCE
    figures: Annotated[list[FigureSpec], _OneOrMany] | None = None
    style: Styles | None = None
    title: str | None = None
    authors: Annotated[list[Author], _OneOrMany] | None = None
    license: License | None = None
    doi: Doi | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if not self.grid and not self.data:
            raise InputError("give a `grid` to sample from, or `data` with your own matrices")
        return self

    def complete(self, grid: Grid) -> Grid:
        """A part of the grid, with the experiment's own value for each key that it leaves out."""
        keys = ("methods", "measures", "trials", "max_trials")
        return grid.model_copy(update={key: getattr(self, key) for key in keys if getattr(grid, key) is None})

    def tolerance_of(self, label: str) -> float:
        given = self.tolerance
        return given[label if label in given else "default"] if isinstance(given, dict) else given

    def plain(self) -> dict[str, Any]:
        """As plain data, with defaults filled in."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def mappings_with(key: str, given: Any) -> Iterator[dict[str, Any]]:
    """The mappings that have `key`, at any depth of some settings but not among a plug-in's options."""
    if isinstance(given, dict):
        yield from [given] * (key in given)
        given = [
            value for name, value in given.items() if name not in ("options", "vary", "extra", "tolerance")
        ]
    for each in given if isinstance(given, list) else ():
        yield from mappings_with(key, each)


def check_settings(given: Mapping[str, Any], default_name: str) -> Settings:
    """The checked settings, with defaults filled in. The key `extra` is the user's own."""
    sampled = "grid" in given
    methods = [] if given.get("measures") else ["all-pairs" if sampled else "auto"]
    defaults = {"name": default_name, "trials": 10 if sampled else 1, "methods": methods}
    varies = (each["vary"] for each in mappings_with("vary", dict(given)) if isinstance(each["vary"], dict))
    columns = {
        "axes": [option_column(name) for vary in varies for name in vary],
        "any_value": given.get("scores"),
    }
    try:
        settings = Settings.model_validate(
            defaults | {key: given[key] for key in given if key != "extra"}, context=columns
        )
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] == "missing":
            raise InputError(f"{key} is missing") from None
        if first["type"] == "value_error":
            raise InputError(f"{key}: {first['ctx']['error']}".removeprefix(": ")) from None
        raise InputError(f"{key} = {first['input']!r}: {first['msg'].lower()}") from None
    # A part of the grid that names measures runs no method that the file did not ask for.
    grid = [
        part.model_copy(update={"methods": []}) if part.measures and part.methods is None else part
        for part in settings.grid
    ]
    return settings if "methods" in given else settings.model_copy(update={"grid": grid})
