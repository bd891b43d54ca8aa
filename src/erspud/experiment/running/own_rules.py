"""Note which files a user's own Snakefile reads and makes, so that an archive need not run it to find out."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snakemake.io import get_flag_value, is_flagged

from erspud.experiment.archiving.project import Record, read_record, relative, results_key, write_record
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.running.patches import is_ours
from erspud.experiment.shipped import SHIPPED
from erspud.experiment.userfiles.plugins import is_users_file

# A word of a shell command is taken for a script if it is a file with one of these endings.
_SCRIPT = re.compile(
    r"""["']([^"'\n]+\.(?:{0}))["']|([^\s"'<>|;&()=]+\.(?:{0}))\b""".format("py|R|r|jl|m|sh|awk|pl")
)


def record_own_rules(workflow: Any, experiment: Experiment, results: Path) -> None:
    """A run knows only the jobs of its targets, so those of earlier runs stay while their rules do."""
    snakefiles = [Path(each.get_path_or_uri(secret_free=True)).absolute() for each in workflow.included]
    if _is_shipped(snakefiles[0]):
        return
    rules = {rule.name: rule for rule in workflow.rules if not is_ours(rule)}
    earlier = read_record(results / experiment.name)
    jobs = {
        key: job
        for key, job in (
            earlier.jobs if earlier and earlier.snakefile == relative(snakefiles[0]) else {}
        ).items()
        if job["rule"] in rules
        and all(rules[job["rule"]].is_producer(name) and Path(name).exists() for name in job["makes"])
    }
    ours = {str(file) for job in workflow.dag.jobs if is_ours(job.rule) for file in job.output}
    passing = {str(file) for job in workflow.dag.jobs for file in job.output if is_flagged(file, "temp")}
    unpacked = ours | passing
    for job in workflow.dag.jobs:
        if not is_ours(job.rule):
            inputs = [get_flag_value(file, "sourcecache_entry") or str(file) for file in job.input]
            jobs[repr([job.rule.name, job.wildcards_dict])] = {
                "rule": job.rule.name,
                "reads": [
                    relative(file) for file in (*inputs, *_scripts(job.rule, job)) if file not in unpacked
                ],
                "after": [relative(file) for file in inputs if file in ours],
                "makes": [relative(file) for file in job.output if file not in passing],
            }
    modules = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    sources = [
        *(file for file in snakefiles if not _is_shipped(file)),
        *workflow.configfiles,
        *(file for rule in rules.values() for file in _scripts(rule)),
        *(file for file in modules if isinstance(file, str) and _is_own_module(Path(file))),
    ]
    record = Record(
        folder=relative(Path.cwd(), results.resolve()),
        snakefile=relative(snakefiles[0]),
        configfiles=list(map(relative, workflow.config_settings.configfiles)),
        sources=sorted(set(map(relative, sources))),
        jobs=jobs,
        results=results_key(experiment, results),
    )
    write_record(record, results / experiment.name)


def _is_shipped(snakefile: Path) -> bool:
    path, shipped = snakefile.resolve(), SHIPPED.resolve()
    return path == shipped / "Snakefile" or path.is_relative_to(shipped / "workflow")


def _is_own_module(file: Path) -> bool:
    return file.suffix == ".py" and file.is_absolute() and is_users_file(file, [Path.cwd()])


def _scripts(rule: Any, job: Any = None) -> Iterator[Path]:
    """The script, notebook, environment file and scripts of the shell command, with a job's wildcards."""
    base = Path(rule.basedir.get_path_or_uri(secret_free=True))
    named = (each for each in (rule.script, rule.notebook, rule.conda_env) if isinstance(each, str | Path))
    paths = [base / (job.format_wildcards(str(each)) if job else each) for each in named]
    paths += [Path(quoted or bare) for quoted, bare in _SCRIPT.findall(rule.shellcmd or "")]
    return filter(Path.is_file, paths)
