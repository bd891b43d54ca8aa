"""How the commands grow with the number of cells, at ten trials a cell.

Only one cell is really computed. The others get links to its stage files, which these commands never open,
and a readable copy of its score. `--full` also runs Snakemake on all 10,000 cells, which takes minutes.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import parser, print_table
from sweeps import configure, measure, start, tiny_grid, wait_until

from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store

FIRST_CELL = ("--cell", "theta=0.1,p=20")


def first_job_seconds(folder: Path) -> float:
    """Until Snakemake makes the folder for the first job's output. The cell then runs to its end."""
    run = start(folder, "run", *FIRST_CELL)
    seconds = wait_until((folder / "results" / "cells").exists, run)
    assert run.wait() == 0
    return seconds


def fill(folder: Path) -> None:
    results = folder / "results"
    real, *others = (task for *_, task in read_experiment(folder / "e.yaml").tasks(results))
    score = store.read(results / real.result)
    del score.attributes["location"]  # which would give the copies away
    store.write(folder / "score.nc", score.variables, score.attributes)
    for task in others:
        for path in task.files.values():
            (results / path).parent.mkdir(parents=True, exist_ok=True)
        for stage, path in list(task.files.items())[:-1]:
            (results / path).hardlink_to(results / real.files[stage])
        shutil.copyfile(folder / "score.nc", results / task.result)


def job_milliseconds(folder: Path) -> float:
    """The pace on one core with the whole sweep still to do, once the worker is warm."""
    run = start(folder, "run", "--results", "fresh", "--cores", "1")

    def has_scores(count: int) -> bool:
        return len(list(folder.glob("fresh/cells/*/*/*/*/score.nc"))) >= count

    def files() -> int:
        return len(list(folder.glob("fresh/cells/**/*.nc")))

    wait_until(lambda: has_scores(1), run, pause=0.5)
    before = files()
    seconds = wait_until(lambda: files() > before + 200, run, pause=0.5)
    run.kill()
    run.wait()
    return 1e3 * seconds / (files() - before)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--full", action="store_true")
    given = arguments.parse_args()
    answers, growth = [], []
    for cells in (100, 1_000, 10_000):
        with TemporaryDirectory() as scratch:
            settings = {"seed": given.seed, "trials": 10, "grid": tiny_grid(cells), "methods": ["siv"]}
            folder = configure(Path(scratch), **settings)
            row = {"cells": cells, "status, empty (s)": measure(folder, "status")[0]}
            row["--cell, first job (s)"] = first_job_seconds(folder)
            fill(folder)
            answers.append(row | {"status, done (s)": measure(folder, "status")[0], "target (s)": "≤ 5"})
            if cells == 10_000 and not given.full:
                continue
            files = sum(path.is_file() for path in (folder / "results" / "cells").rglob("*"))
            row = {"cells": cells, "files a cell": files / cells}
            row["dry run (s)"] = measure(folder, "run", "--dry-run", "--results", "fresh")[0]
            row["summary and report (s)"], row["its memory (MB)"] = measure(folder, "report")
            row["no-op run (s)"], row["no-op memory (MB)"] = measure(folder, "run")
            assert "Nothing to be done" in (folder / "output.txt").read_text()
            growth.append(row | {"ms a job": job_milliseconds(folder)})
    print_table("Quick answers on a large grid", answers, given.seed)
    print_table("Growth with the grid (target: linear)", growth)


if __name__ == "__main__":
    main()
