"""An archive's CITATION.cff and README: how to cite it, read it and run it again."""

from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from jinja2 import StrictUndefined, Template
from rich.filesize import decimal

from erspud.experiment.archiving import layout
from erspud.experiment.archiving.inputs import write_yaml
from erspud.experiment.archiving.project import Project
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.planning.settings import Settings

MOST_LISTED = 40


def write_citation(
    experiment: Experiment,
    folder: Path,
    slim: bool,
    made_with: Iterable[str],
    own: Sequence[str],
    project: Project,
) -> None:
    """`made_with` has the `versions` attribute of the stage files, and `own` the user's files."""
    citation = _citation(experiment.settings)
    write_yaml(citation, folder / layout.CITATION)
    template = Path(__file__).with_name("README.md.jinja").read_text(encoding="utf-8")
    text = Template(template, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True).render(
        citation=citation,
        authors=[_full_name(author) for author in citation["authors"]],
        experiment=experiment,
        layout=layout,
        slim=slim,
        own=own,
        command=project.command,
        version=version("erspud"),
        python=python_version(),
        made_with=sorted(made_with),
    )
    (folder / layout.README).write_text(text, encoding="utf-8")


def describe_archive(output: Path, settings: Settings, own: Sequence[str], reminders: Iterable[str]) -> str:
    """What was written, with a reminder of what it still needs to be published."""
    text = f"Wrote {output} ({decimal(output.stat().st_size)})"
    if own:
        text += "\nYour files in it:" + "".join(f"\n  {name}" for name in own[:MOST_LISTED])
    if len(own) > MOST_LISTED:
        text += f"\n  and {len(own) - MOST_LISTED:,} more, which its {layout.README} lists"
    text += "".join(f"\nReminder: {reminder}." for reminder in reminders)
    if absent := " or ".join(f"`{key}`" for key in ("authors", "license") if not getattr(settings, key)):
        text += (
            f"\nReminder: the experiment file has no {absent}; add that and archive again before publishing."
        )
    return text


def _citation(settings: Settings) -> dict[str, Any]:
    fields = {
        "cff-version": "1.2.0",
        "message": "If you use these results, please cite them as below.",
        "type": "dataset",
        "title": settings.title or f"Results of the erspud experiment {settings.name}",
        "abstract": settings.description,
        "authors": settings.authors or [{"name": "anonymous"}],  # the format requires one
        "license": settings.license,
        "doi": settings.doi,
        "date-released": date.today().isoformat(),
    }
    return {key: value for key, value in fields.items() if value}


def _full_name(author: dict[str, str]) -> str:
    keys = ("name", "given-names", "name-particle", "family-names")
    return " ".join(author[key] for key in keys if key in author)
