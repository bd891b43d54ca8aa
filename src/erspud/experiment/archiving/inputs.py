"""Copy an experiment file, with the matrices and plug-ins that it names, so that the copy stands alone."""

import shutil
from pathlib import Path
from typing import Any

import yaml

from erspud.experiment.archiving.layout import EXPERIMENT, INPUTS, RESERVED
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.tokens import name_of
from erspud.experiment.userfiles.files import UserFiles
from erspud.experiment.userfiles.plugins import sources


def copy_experiment(experiment: Experiment, folder: Path) -> Path:
    """Write the resolved experiment and its files in `folder`, and return the new experiment file."""
    files = experiment.files
    for module in plugin_modules(files):
        copy(module, folder / module.relative_to(files.folder))

    def move(written: str) -> str:
        name = name_of(files.add_matrix(written, {}))
        place = _place(Path(written), name.rpartition("@")[2])
        copy(files.paths[name], folder / place)
        return place.as_posix()

    settings = experiment.settings.model_dump(mode="json", by_alias=True, exclude_none=True)
    for data in settings["data"]:
        for matrix in filter(None, (data, data.get("truth"))):
            matrix["path"] = move(matrix["path"])
    for grid in settings["grid"]:
        for index, choice in enumerate(grid["dictionary"]):
            if isinstance(choice, dict) and "path" in choice:
                choice["path"] = move(str(choice["path"]))
            elif isinstance(choice, str) and Path(choice).suffix:
                grid["dictionary"][index] = move(choice)
    write_yaml(settings, folder / EXPERIMENT)
    return folder / EXPERIMENT


def plugin_modules(files: UserFiles) -> list[Path]:
    plugins = (path for path in files.paths.values() if path.suffix == ".py")
    return list(dict.fromkeys(module for plugin in plugins for module in sources(plugin)))


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def write_yaml(content: dict[str, Any], path: Path) -> None:
    text = yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path.write_text(text, encoding="utf-8")


def _place(written: Path, digest: str) -> Path:
    """Where it was beside the experiment file, if that is inside the archive and free.

    The file keeps its name in any case, since that is part of its results' paths.
    """
    top = written.parts[0].lower()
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
