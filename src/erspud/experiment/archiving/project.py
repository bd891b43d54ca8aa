"""The user's own Snakefile in an archive, with what it reads and makes, as its runs recorded them."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from erspud.errors import InputError
from erspud.experiment.archiving import layout
from erspud.experiment.archiving.inputs import copy, copy_experiment, write_yaml
from erspud.experiment.fingerprints.reach import Reach
from erspud.experiment.fingerprints.syntax import read_statements
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.planning.yaml_file import read_yaml
from erspud.experiment.storage.store import replacing
from erspud.experiment.userfiles.files import files_in

RECORD = "snakefile.json"
# Where Snakemake looks for one.
_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")


class Record(NamedTuple):
    """`results/NAME/snakefile.json`. Paths lead from the working folder."""

    folder: str  # the working folder, from the results folder
    snakefile: str
    configfiles: list[str]  # that were given on the command line
    sources: list[str]
    jobs: dict[
        str, dict[str, Any]
    ]  # each one's `rule`, and the files that it `reads`, comes `after` and `makes`
    results: str  # tells which stage files the run's settings asked for


class Project(NamedTuple):
    """What was packed."""

    command: str = ""  # that runs it in the archive
    modules: Sequence[Path] = ()
    reminders: Sequence[str] = ()


def relative(path: str | PathLike[str], start: str | PathLike[str] = ".") -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def results_key(experiment: Experiment, results: Path) -> str:
    paths = sorted(path for *_, task in experiment.tasks(results) for path in task.results)
    return hashlib.sha256(repr([experiment.settings.trials, paths]).encode()).hexdigest()[:16]


def write_record(record: Record, folder: Path) -> None:
    with replacing(folder / RECORD) as temporary:
        temporary.write_text(json.dumps(record._asdict(), indent=1))


def read_record(folder: Path) -> Record | None:
    try:
        return Record(**json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def copy_project(experiment: Experiment, results: Path, payload: Path) -> Project:
    """Lay out in `payload` the working folder of the Snakefile that ran the experiment, if one did."""
    record = read_record(results / experiment.name)
    root = (results.resolve() / record.folder).resolve() if record else experiment.file.parent
    if not record or not (root / record.snakefile).is_file():
        return Project(reminders=list(_never_run(experiment, payload)))
    reminders = list(_staleness(record, root, results / experiment.name))
    if record.results != results_key(experiment, results):
        reminders.append(f"{record.snakefile} last ran with other settings or plug-ins than those packed")
    made = {name for job in record.jobs.values() for name in job["makes"]}
    read = {*record.sources, *(name for job in record.jobs.values() for name in job["reads"])}
    modules = [module for name in read - made if name.endswith(".py") for module in _imports(root / name)]
    own_file = relative(experiment.file.parent.resolve() / experiment.file.name, root)
    for name in sorted({*read, *made, *(relative(module, root) for module in modules), own_file}):
        if not (root / name).exists():
            reminders.append(f"{name} does not exist, so it is not packed")
        elif obstacle := _obstacle(Path(name), name == own_file):
            reminders.append(
                f"{name} is not packed, since {obstacle}; `files` would put it in {layout.INPUTS}/"
            )
        elif name == own_file:
            _copy_experiment_file(experiment, payload, Path(name))
        else:
            for file in files_in(root / name):
                copy(file, payload / file.relative_to(root))
    command = ["snakemake", "--cores", "1"]
    command += ["--snakefile", record.snakefile] * (record.snakefile not in _SNAKEFILES)
    command += ["--configfile", *record.configfiles] * bool(record.configfiles)
    return Project(shlex.join(command) * (payload / record.snakefile).exists(), modules, reminders)


def _obstacle(path: Path, is_experiment: bool) -> str:
    if ".." in path.parts or not path.parts:
        return "it is not inside the working folder"
    if any(part.startswith(".") for part in path.parts):
        return "it is hidden"
    # A rule may write beside erspud's results, and the experiment file may be the archive's own.
    shared = {layout.RESULTS * (len(path.parts) > 1), layout.INPUTS, layout.EXPERIMENT * is_experiment}
    taken = {name.lower() for name in layout.RESERVED if name not in shared}
    return "the archive has its own file of that name" * (path.parts[0].lower() in taken)


def _copy_experiment_file(experiment: Experiment, payload: Path, name: Path) -> None:
    """Under the name by which the Snakefile knows it, with its files beside it."""
    settings, places = copy_experiment(experiment, payload / name.parent)
    written = read_yaml(experiment.file)
    if name == Path(layout.EXPERIMENT):
        write_yaml(settings | {key: written[key] for key in written.keys() & {"extra"}}, payload / name)
    elif all(Path(old) == Path(new) for old, new in places.items()):
        copy(experiment.file, payload / name)
    else:
        write_yaml(_moved(written, places), payload / name)


def _moved(value: Any, places: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _moved(each, places) for key, each in value.items()}
    if isinstance(value, list):
        return [_moved(each, places) for each in value]
    return places.get(value, value) if isinstance(value, str) else value


def _imports(script: Path) -> list[Path]:
    """A script, and the modules beside it that it imports."""
    with suppress(InputError, OSError):  # one that is gone or broken imports nothing
        return list(Reach(script.parent, read_statements).add(script).files)
    return []


def _staleness(record: Record, root: Path, folder: Path) -> Iterator[str]:
    """By the files' times, as Snakemake judges."""

    def newer(names: Sequence[str], than: Path) -> list[str]:
        paths = {name: root / name for name in names if than.exists() and (root / name).exists()}
        return [name for name, path in paths.items() if path.stat().st_mtime > than.stat().st_mtime]

    for job in record.jobs.values():
        for name in job["makes"]:
            if sources := newer([*job["after"], *job["reads"]], root / name):
                yield f"{name} is older than {sources[0]}; run snakemake and archive again"
    rules = [name for name in record.sources if name == record.snakefile or name.endswith(".smk")]
    if edited := newer(rules, folder / RECORD):
        yield f"{edited[0]} was edited after it last ran; run snakemake and archive again"


def _never_run(experiment: Experiment, payload: Path) -> Iterator[str]:
    for path in filter(Path.is_file, map(Path, _SNAKEFILES)):
        text = path.read_text(errors="replace")
        if experiment.file.name in text and "erspud.snakefile" in text and not (payload / path).exists():
            yield f"{path} has not run on these results, so it is not packed; run snakemake and archive again"
