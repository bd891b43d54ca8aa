"""Pack a finished experiment into one zip."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from erspud.errors import InputError
from erspud.experiment.archiving import layout, software
from erspud.experiment.archiving.bags import zip_as_bag
from erspud.experiment.archiving.citing import describe_archive, write_citation
from erspud.experiment.archiving.inputs import copy, copy_experiment, plugin_modules, write_yaml
from erspud.experiment.archiving.privacy import check_private
from erspud.experiment.archiving.project import Project, copy_project
from erspud.experiment.freshness import Inventory, read_manifest
from erspud.experiment.graph.tasks import Task
from erspud.experiment.planning.plan import Experiment, read_experiment
from erspud.experiment.storage import store
from erspud.experiment.summary import draw_report, write_summary


def write_archive(
    experiment: Experiment,
    results: Path,
    output: Path,
    slim: bool = False,
    allow_private: bool = False,
    snakefile: bool = True,
) -> str:
    """Write `output`, whole or not at all, and say what went in. The results folder is only read."""
    paths = _stage_files(experiment, results, slim)
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch:
        folder = Path(scratch, "bag", output.stem)
        folder.mkdir(parents=True)
        made_with = set()
        for path in paths:
            made_with.add(store.read(results / path).attributes["versions"])  # refuses a damaged file
            copy(results / path, folder / layout.RESULTS / path)
        # Drawn afresh, so that the report is that of exactly these files, and names them as the archive does.
        experiment.files.stored.note(folder / layout.RESULTS)
        before = _files(folder)
        write_yaml(copy_experiment(experiment, folder)[0], folder / layout.EXPERIMENT)
        project = copy_project(experiment, results, folder) if snakefile else Project()
        own = sorted(path.as_posix() for path in _files(folder) - before - {Path(layout.EXPERIMENT)})
        packed = read_experiment(folder / layout.EXPERIMENT, results=folder / layout.RESULTS)
        write_summary(packed, folder / layout.RESULTS)
        if not read_manifest(folder / layout.RESULTS / packed.name)["complete"]:
            raise InputError(f"a file of {experiment.name} changed while it was being packed; run it again")
        draw_report(folder / layout.RESULTS / packed.name)
        software.copy_code(folder / layout.CODE)
        pins = software.pins([*plugin_modules(packed.files), *project.modules])
        (folder / layout.REQUIREMENTS).write_text("".join(f"{pin}\n" for pin in pins))
        write_citation(packed, folder, slim, made_with, own, project)
        if not allow_private:
            check_private(folder, [experiment.files.folder, results])
        info = {layout.FORM_FIELD: "slim" if slim else "full", layout.VERSION_FIELD: version("erspud")}
        zip_as_bag(folder, info, Path(scratch, "zip"))
        Path(scratch, "zip").replace(output)
    return describe_archive(output, experiment.settings, own, project.reminders)


def _files(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def carried(task: Task, slim: bool) -> Sequence[str]:
    """The stages of a task that an archive holds. The slim form drops what is only drawn from the seed."""
    return [name for name, stage in task.stages.items() if not (slim and stage.is_intermediate)]


def _stage_files(experiment: Experiment, results: Path, slim: bool) -> list[str]:
    cells = {
        task.files[stage]: task.cell
        for *_, task in experiment.tasks(results)
        for stage in carried(task, slim)
    }
    if unfinished := dict.fromkeys(cell for path, cell in cells.items() if not (results / path).exists()):
        raise InputError(
            f"{experiment.name} is unfinished in {results}: {len(unfinished):,} of its cells lack files, "
            f"such as {experiment.describe(next(iter(unfinished)))}; `erspud run` it first"
        )
    if absent := [path for path in experiment.application_files if not (results / path).exists()]:
        raise InputError(
            f"{experiment.name} is unfinished in {results}: its applications lack {len(absent):,} files; "
            "`erspud run` it first"
        )
    if outdated := Inventory(results, experiment.chains_of_files(results)).outdated:
        raise InputError(
            f"{len(outdated):,} files of {experiment.name} are stale, since their inputs were redone; "
            "`erspud run` it first"
        )
    return [*cells, *experiment.application_files]
