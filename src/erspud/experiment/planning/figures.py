"""Check an experiment's figures against its cells and its files, before any job runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from erspud.errors import InputError, unknown
from erspud.experiment.userfiles.files import UserFiles
from erspud.model.formulas import evaluate
from erspud.report import stylesheets
from erspud.report.specs import NUMERIC_AXES, FigureSpec

if TYPE_CHECKING:
    from erspud.experiment.planning.plan import Experiment


def styled(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The plain settings and each of their figures, if it has a `style`."""
    return (owner for owner in (settings, *settings.get("figures", ())) if "style" in owner)


def read_styles(settings: dict[str, Any], files: UserFiles) -> None:
    """Put each style file's content in its place, so that the report needs no file and an edit redraws it."""
    for owner in styled(settings):
        owner["style"] = stylesheets.inlined(owner["style"], files.find)
        stylesheets.resolve(owner["style"])


def check(experiment: "Experiment") -> None:
    read_styles(experiment.settings.plain(), experiment.files)
    for figure in experiment.settings.figures or ():
        try:
            _check_filter(figure, experiment)
            if figure.per:
                _check_formula(figure.per, "per", experiment, figure.y)
        except InputError as error:
            raise InputError(f"figures: {error}") from None


def _check_formula(formula: str, key: str, experiment: "Experiment", without: str | None) -> None:
    """Refuse a formula that has a value on no cell."""
    for entry in experiment.entries:
        known = {axis: getattr(entry.cell, axis) for axis in NUMERIC_AXES if axis != without}
        try:
            evaluate(formula, {axis: size for axis, size in known.items() if size is not None}, key)
            return
        except InputError:
            if entry is experiment.entries[-1]:
                raise


def _check_filter(figure: FigureSpec, experiment: "Experiment") -> None:
    labels = dict.fromkeys(method.label for entry in experiment.entries for method in entry.methods)
    for axis, wanted in (figure.where or {}).items():
        if isinstance(wanted, dict):
            for end in wanted.values():
                _check_formula(str(end), f"where: {axis}", experiment, axis)
            continue
        for value in figure.chosen(axis):
            if axis == "method" and str(value) not in labels:
                raise unknown("label under `where`:", value, labels)
            experiment.select({axis: str(value) if axis == "method" else value})
