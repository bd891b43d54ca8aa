"""Copy an experiment file, with the matrices and plug-ins that it names, so that the copy stands alone."""

import hashlib
import shutil
import stat
from pathlib import Path
from typing import Any

import yaml

from erspud.experiment.archiving.layout import INPUTS, RESERVED
from erspud.experiment.planning.choices import is_matrix_file
from erspud.experiment.planning.figures import styled
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.planning.settings import mappings_with
from erspud.experiment.userfiles.files import UserFiles, files_in
from erspud.experiment.userfiles.plugins import file_digest
from erspud.report.stylesheets import is_file


def copy_experiment(experiment: Experiment, folder: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Copy the experiment's files to `folder`. Returns its settings there, and where each path now leads."""
    files, places = experiment.files, {}
    for module in plugin_modules(files):
        copy(module, folder / module.relative_to(files.folder.absolute()))

    def move(written: str) -> str:
        source = files.find(written)
        digests = b"".join(map(file_digest, files_in(source)))
        place = _place(Path(written), hashlib.sha256(digests).hexdigest()[:16])
        for file in files_in(source):
            copy(file, folder / place / file.relative_to(source))
        places[written] = place.as_posix()
        return places[written]

    settings = experiment.settings.plain()
    for owner in mappings_with("files", settings):
        owner["files"] = list(
            map(move, owner["files"] if isinstance(owner["files"], list) else [owner["files"]])
        )
    for data in settings["data"]:
        for matrix in filter(None, (data, data.get("truth"))):
            matrix["path"] = move(matrix["path"])
    for grid in settings["grid"]:
        for index, choice in enumerate(grid["dictionary"]):
            if isinstance(choice, dict) and is_matrix_file(choice):
                choice["path"] = move(str(choice["path"]))
            elif is_matrix_file(choice):
                grid["dictionary"][index] = move(choice)
    for owner in styled(settings):
        owner["style"] = [move(style) if is_file(style) else style for style in owner["style"]]
    return settings, places


def plugin_modules(files: UserFiles) -> list[Path]:
    return list(dict.fromkeys(module for plugin in files.plugins.values() for module in plugin.modules))


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if source.stat().st_mode & stat.S_IXUSR:  # a program that a plug-in or a rule starts
        target.chmod(0o755)


def write_yaml(content: dict[str, Any], path: Path) -> None:
    text = yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path.write_text(text, encoding="utf-8")


def _place(written: Path, digest: str) -> Path:
    """Where it was beside the experiment file, if that is inside the archive and free.

    The file keeps its name in any case, since that is part of its results' paths.
    """
    top = written.parts[0].lower() if written.parts else ""
    if (
        written.is_absolute()
        or ".." in written.parts
        or top.startswith("~")
        or top in map(str.lower, RESERVED)
    ):
        return Path(INPUTS, digest, written.name)
    return written


class _Dumper(yaml.SafeDumper):
    """Quotes all text that starts like a number: YAML readers disagree on whether 1e3 is one."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "'" if data.lstrip("+-.")[:1].isdigit() else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)
