"""Which experiment a Snakemake run is of, and the keys of its `config` that steer the run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from erspud.errors import InputError
from erspud.experiment.planning.yaml_file import read_yaml
from erspud.experiment.running.patches import moves_paths
from erspud.experiment.shipped import SHIPPED
from erspud.experiment.stages.solve import SHARD_SECONDS

_RUN_KEYS = ("results", "cell", "shard_seconds")


class Configuration(NamedTuple):
    file: Path  # gives the default name, and the folder of the user's files
    settings: dict[str, Any]
    results: Path
    selection: str | None
    shard_seconds: float


def configure(workflow: Any, config: Mapping[str, Any]) -> Configuration:
    """Snakemake's `config` has lost the files' spelling, so what came from a file is read from it again."""
    if moves_paths(workflow):
        raise InputError("the module takes no `prefix:` for its paths; give its `config:` the key `results`")
    overrides, given_files = dict(workflow.config_settings.config), workflow.config_settings.configfiles
    files = [*map(Path, workflow.configfiles[len(given_files) :]), *given_files]
    written: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for file in files:
        written |= read_yaml(file)
        update_config(merged, load_configfile(file))
    update_config(merged, overrides)
    spelt = written | overrides
    settings = {key: spelt[key] if key in spelt and merged[key] == x else x for key, x in config.items()}
    steering = overrides | {key: settings.pop(key) for key in _RUN_KEYS if key in settings.keys() - written}
    if not settings:  # a module with no `config:`
        settings = {key: value for key, value in spelt.items() if key not in _RUN_KEYS}
    if not files and not {"grid", "data"} & (settings.keys() - overrides):
        files = [SHIPPED / "config" / "demo.yaml"]
        settings = read_yaml(files[0]) | settings
    results, seconds = str(steering.get("results", "results")), steering.get("shard_seconds", SHARD_SECONDS)
    if {"{", "}"} & set(results):
        raise InputError(f"Snakemake cannot take braces in a path: rename {results}")
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"shard_seconds = {seconds!r} must be a number above 0")
    file = files[0] if files else Path("experiment")
    return Configuration(file, settings, Path(results), steering.get("cell"), seconds)
