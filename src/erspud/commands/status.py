"""`erspud status`: what is done, stale and missing."""

from pathlib import Path

from erspud.commands.options import Config, Results, Selection


def status(config: Config, cell: Selection = None, results: Results = Path("results")) -> None:
    """Count done, stale and missing cells, and estimate what is left."""
    from erspud.experiment.planning.plan import read_experiment
    from erspud.experiment.survey import describe

    print(describe(read_experiment(config, results=results).select(cell), results, cell is None))
