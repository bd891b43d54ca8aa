"""`erspud report`: the summary and figures of whatever is finished."""

from pathlib import Path

from erspud.commands.options import Config, Results


def report(config: Config, results: Results = Path("results")) -> None:
    """Summarise and draw a sweep as far as it has got, marking what is missing."""
    from erspud.experiment.planning.plan import read_experiment
    from erspud.experiment.summary import draw_report, write_summary

    experiment = read_experiment(config)
    missing = write_summary(experiment, results)["missing"]
    notes = draw_report(results / experiment.name)
    print(f"{(~missing).sum():,} of {len(missing):,} trials are finished")
    for note in notes:
        print(note)
    print(f"Report: {results / experiment.name / 'report.html'}")
