"""Write figures/ and report.html, a page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from erspud.report import figures, style, stylesheets, tables, words
from erspud.report.sections import Section
from erspud.report.series import axes, tidy, varied
from erspud.report.specs import FigureSpec
from erspud.report.studies import STUDIES


def write_report(
    folder: Path,
    summary: pd.DataFrame,
    thresholds: pd.DataFrame,
    settings: Mapping[str, Any],
    extra: Iterable[Section] = (),
    notes: Iterable[str] = (),
) -> None:
    """The report of one experiment. `settings` is its resolved file, as plain data.

    `extra` generates sections that the summary cannot give, and `notes` notices; both come first.
    """
    rows = tidy(summary)
    cells = len(rows.drop_duplicates([axis for axis in axes(rows) if axis != "method"]))
    facts = {
        "cells": cells,
        "trials a cell": rows.loc[rows["search"].isna(), "trial"].nunique() or None,
        "searches": rows["search"].nunique() or None,
        "seed": settings.get("seed"),
        "success": _criterion(settings["tolerance"]) if rows["success"].notna().any() else None,
    }
    write_page(
        folder,
        settings["name"],
        chain(extra, _sections(rows, thresholds, settings)),
        description=settings.get("description") or "",
        facts={label: fact for label, fact in facts.items() if fact is not None},
        notices=chain(notes, tables.notices(rows)),
        settings=settings,
    )


def _criterion(tolerance: float | Mapping[str, float]) -> str:
    by_label = dict(tolerance) if isinstance(tolerance, Mapping) else {"default": tolerance}
    default = by_label.pop("default")
    return ", ".join([f"error ≤ {default:g}", *(f"{own:g} for {label}" for label, own in by_label.items())])


def _sections(rows: pd.DataFrame, thresholds: pd.DataFrame, settings: Mapping[str, Any]) -> Iterator[Section]:
    study, asked = settings.get("study"), settings.get("figures")
    if study:
        yield from import_module(f"erspud.report.studies.{STUDIES[study]}").sections(rows)
    if asked is None:
        yield from figures.default_sections(rows, thresholds)
    for entry in asked or ():
        spec = FigureSpec.model_validate(entry, context={"axes": varied(rows), "any_value": True})
        rc = stylesheets.resolve([*settings.get("style", ()), *(spec.style or ())])
        spec = spec.model_copy(update={"size": spec.size or rc.get("figure.figsize")})
        with style.paper_style(rc):  # lasts while the page saves what is yielded
            yield from figures.figure_sections(rows, spec, figures.MOST_PANELS_ASKED_FOR, thresholds)
    yield from tables.threshold_table(thresholds)
    yield from tables.status_table(rows)
    yield tables.cell_table(rows)


def write_page(
    folder: Path,
    title: str,
    sections: Iterable[Section],
    description: str = "",
    facts: Mapping[str, object] | None = None,
    notices: Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Save the figures and write the page. `sections` is a generator, so that it draws in our style."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    shown = []
    with style.paper_style(stylesheets.resolve((settings or {}).get("style", ()))):
        for section in sections:
            stems = chain([section.name], (f"{section.name}-{number}" for number in count(2)))
            stem = next(each for each in stems if each.lower() not in taken)
            taken.add(stem.lower())
            entry = {**vars(section), "name": stem, "figure": None}
            if section.figure is not None:
                png = style.save(section.figure, folder / "figures" / stem)
                width = round(section.figure.get_figwidth() * 120)
                entry["figure"] = {"png": b64encode(png.read_bytes()).decode(), "width": width}
            shown.append(entry)
    templates = Environment(
        loader=PackageLoader("erspud.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["entry"] = _entry
    page = templates.get_template("page.html.jinja").render(
        title=title,
        description=description,
        facts=facts or {},
        notices=list(notices),
        sections=shown,
        settings=yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True) if settings else "",
        version=version("erspud"),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _entry(value: object) -> str:
    if pd.isna(value):
        return ""
    return words.short(value) if isinstance(value, float) else str(value)
