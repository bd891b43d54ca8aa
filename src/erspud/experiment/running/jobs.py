"""Carry out a rule's command, in a warm worker or by hand."""

import errno
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from erspud.errors import InputError


def parse(arguments: list[str]) -> dict[str, list[str]]:
    """The words after each `--name`, and under `rule` those before the first."""
    given: dict[str, list[str]] = {"rule": []}
    words = given["rule"]
    for word in arguments:
        if word.startswith("--") and word[2:].isidentifier():
            words = given.setdefault(word[2:], [])
        else:
            words.append(word)
    return {"threads": ["1"]} | given


def attempt(given: dict[str, list[str]]) -> tuple[bool, str]:
    """Whether the job succeeded, and what to tell the user. What it prints goes to its log."""
    log = Path(*given.get("log", ()))
    try:
        if log.name:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
        said = _run(given)
        sys.stdout.flush()
    except Exception as error:
        if log.name or not isinstance(error, InputError):
            with suppress(OSError):
                traceback.print_exc()
        if isinstance(error, InputError):
            return False, str(error)
        for cause in (error, error.__context__):  # matplotlib fails again while it cleans up
            if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                return False, f"{cause.strerror} in {log.parent}; free some disk space and run again"
        return False, f"a job failed with {type(error).__name__}: {error}; see {log}"
    return True, said


def _run(given: dict[str, list[str]]) -> str:
    from erspud.experiment.graph.jobs import run_job
    from erspud.experiment.graph.tasks import stage_at

    if len(given["rule"]) != 1 or len(given.get("output", ())) != 1:
        raise InputError("give one rule and one --output, as `erspud run --printshellcmds` shows them")
    (rule,), (output,) = given["rule"], given["output"]
    if rule in ("summary", "report", "archive"):
        return _run_on_experiment(rule, Path(output), given)
    stage = stage_at(output)
    if stage.rule != rule:
        raise InputError(f"{output} is made by {stage.rule}, not by {rule}")
    run_job(stage, output, given, int(given["threads"][0]))
    return ""


def _run_on_experiment(rule: str, output: Path, given: dict[str, list[str]]) -> str:
    """The rules whose output lies in `results/NAME`."""
    from erspud.experiment.freshness import read_manifest
    from erspud.experiment.planning.plan import plan_experiment
    from erspud.experiment.summary import draw_report, write_summary

    if rule == "report":
        draw_report(Path(given["tables"][0]).parent)
        return ""
    results, asked = output.parents[1], json.loads(Path(*given["experiment"]).read_bytes())
    experiment = plan_experiment(asked["settings"], Path(asked["file"]), results)
    if rule == "summary":
        write_summary(experiment, results)
        if not read_manifest(output.parent)["complete"]:
            raise InputError(f"a file of {experiment.name} has changed since this run began; run again")
        return ""
    from erspud.experiment.archiving.packing import write_archive

    return write_archive(experiment, results, output, slim="slim" in given)


if __name__ == "__main__":
    from erspud.threads import library_variables

    command, console = parse(sys.argv[1:]), os.dup(2)
    os.environ.update(library_variables(command["threads"][0]))
    succeeded, message = attempt(command)
    os.write(console, os.fsencode(message and f"erspud: {message}\n"))
    sys.exit(not succeeded)
