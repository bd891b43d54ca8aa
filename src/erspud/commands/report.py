"""`erspud report`: the summary and figures of whatever is finished."""

from pathlib import Path

from erspud.commands.options import Config, Results


def report(config: Config, results: Results = Path("results")) -> None:
    """Summarise and draw a sweep as far as it has got, marking what is missing."""
    from erspud.experiment.freshness import Inventory
    from erspud.experiment.planning.plan import read_experiment
    from erspud.experiment.summary import draw_report, write_summary

    experiment = read_experiment(config, results=results)
    outdated = Inventory(results, experiment.chains_of_files(results)).outdated
    missing = write_summary(experiment, results, outdated=outdated)["missing"]
    notes = draw_report(results / experiment.name)
    print(f"{(~missing).sum():,} of {len(missing):,} trials are finished")
    if outdated:
        print(f"{len(outdated):,} files are stale and left out, since their inputs were redone; run again")
    for note in notes:
        print(note)
    print(f"Report: {results / experiment.name / 'report.html'}")
